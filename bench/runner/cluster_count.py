"""Where a run's k comes from."""

from numbers import Integral
from typing import Any, Literal, TypeAlias

from bench.data.dataset import Dataset
from bench.errors import InputError
from methods.info import Info

Clusters: TypeAlias = int | Literal["auto"] | None


class ClusterCount:
    """One data set's k: as asked, else the card's, else the number of classes."""

    def __init__(self, data: Dataset, asked: Clusters) -> None:
        self.data = data
        classes = None if data.scored.labels is None else len(data.class_names)
        sources = [(asked, "user"), (data.n_clusters, "card"), (classes, "labels")]
        self.k, self.source = next((pair for pair in sources if pair[0] is not None), (None, "method"))
        if self.k not in (None, "auto") and not (
            isinstance(self.k, Integral) and 2 <= int(self.k) <= len(data.train)
        ):
            origin = "--clusters" if self.source == "user" else f"its {self.source}"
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
        return {"n_clusters": self.k or 0, "k_source": self.source}
