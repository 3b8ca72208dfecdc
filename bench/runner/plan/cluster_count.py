"""Where a run's k comes from."""

import logging
from numbers import Integral
from typing import Any, Literal, TypeAlias

from bench.data.dataset import Dataset
from bench.errors import InputError
from bench.runner.corrupting import run_data
from methods.base import Declined, Info

Clusters: TypeAlias = int | Literal["auto"] | None
log = logging.getLogger(__name__)


class ClusterCount:
    """One data set's k: as asked or estimated, else the card's, else the number of classes."""

    def __init__(self, data: Dataset, asked: Clusters, swept: bool = False) -> None:
        self.data = data
        self._estimates: dict[tuple[str | None, int], list[tuple[int, float]]] = {}
        classes = None if data.scored.labels is None else len(data.class_names)
        sources = [(asked, "sweep" if swept else "user"), (data.n_clusters, "card"), (classes, "labels")]
        self.k, self.source = next((pair for pair in sources if pair[0] is not None), (None, "method"))
        if self.k not in (None, "auto") and not (
            isinstance(self.k, Integral) and 2 <= int(self.k) <= len(data.train)
        ):
            origin = "--clusters" if asked is not None else f"its {self.source}"
            raise InputError(
                f"{data.name}: the number of clusters must be from 2 to its {len(data.train)} rows, "
                f"but {origin} gave {self.k!r}"
            )

    def fields(self, method: Info, corruption: str | None, seed: int) -> dict[str, Any]:
        """Under their names in `RunSpec`."""
        if self.k is None and not method.finds_k:
            raise InputError(
                f"{self.data.name} has no labels, so say how many clusters to find with --clusters K, "
                "or have it estimated with --clusters auto"
            )
        if self.k != "auto":
            return {"n_clusters": self.k or 0, "k_source": self.source}
        candidates = self._estimate(corruption, seed if corruption else 0)
        return {"n_clusters": candidates[0][0], "k_source": "estimated", "k_candidates": candidates}

    def _estimate(self, corruption: str | None, seed: int) -> list[tuple[int, float]]:
        """One for all methods and seeds; but one a mask, since what that hides must not decide k."""
        from methods.cluster_count import estimate_clusters

        if (corruption, seed) not in self._estimates:
            fitted = run_data(self.data, corruption, seed).data.train
            try:
                found = estimate_clusters(fitted.views, fitted.present)
            except Declined as reason:
                raise InputError(f"{self.data.name}: --clusters auto {reason}") from None
            self._estimates[corruption, seed] = [(int(k), float(score)) for k, score in found]
            name = f"{self.data.name}, {corruption}, seed {seed}" if corruption else self.data.name
            others = ", ".join(str(k) for k, _ in found[1:]) or "none"
            estimate = "found no groups" if found[0][0] == 1 else f"estimated {found[0][0]} clusters"
            log.info("%s: %s; runners-up: %s.", name, estimate, others)
        return self._estimates[corruption, seed]
