"""What sets clusters apart, and how far to trust them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

FINDINGS = 10
SHOWN_FEATURES = 5


@dataclass(frozen=True, eq=False)
class Explanation:
    """Every table has a row for each cluster that holds rows."""

    sizes: pd.Series
    effects: pd.DataFrame
    """Cohen's d of the cluster against the rest. Columns are (view, feature): every cluster's markers."""
    support: pd.DataFrame
    """By view, the share of the cluster's rows that this view alone puts nearest to its centre."""
    typical: pd.Series
    """The numbers of the rows nearest to the cluster's centre."""
    stability: pd.Series | None = None
    """The mean over other fits of the greatest Jaccard index with one of their clusters."""

    @classmethod
    def of(cls, profile: Mapping[str, np.ndarray], clusters: np.ndarray) -> "Explanation":
        (used, sizes), typical = np.unique(clusters, return_counts=True), profile["profile/typical"]
        features = pd.MultiIndex.from_arrays(
            profile["profile/features"].T.tolist(), names=["view", "feature"]
        )
        return cls(
            pd.Series(sizes, used),
            pd.DataFrame(profile["profile/effects"][used], used, features),
            pd.DataFrame(profile["profile/support"][used], used, profile["profile/views"].tolist()),
            pd.Series(typical).groupby(clusters[typical]).agg(list),
        )

    def findings(self, count: int = FINDINGS) -> pd.DataFrame:
        """cluster, view, feature, effect: the strongest first in each cluster."""
        lines = [
            (cluster, *self.effects.columns[at], round(float(row[at]), 4))
            for cluster, row in zip(self.effects.index, self.effects.to_numpy())
            for at in np.argsort(-np.abs(row), kind="stable")[:count]
            if row[at]
        ]
        return pd.DataFrame(lines, columns=["cluster", "view", "feature", "effect"])

    def account(self, ids: Sequence[str] | None) -> list[str]:
        """Lines for a terminal."""
        lines, findings = [], self.findings(SHOWN_FEATURES)
        for cluster, size in self.sizes.items():
            stable = "" if self.stability is None else f", stability {self.stability[cluster]:.2f}"
            support = self.support.loc[cluster].dropna().sort_values(ascending=False, kind="stable")
            lines += ["", f"Cluster {cluster}: {size:,} rows ({size / self.sizes.sum():.0%}){stable}"]
            lines += [
                f"  {line.effect:+7.2f}  {line.feature} ({line.view})"
                for line in findings[findings.cluster == cluster].itertuples()
            ]
            lines.append("  views: " + ", ".join(f"{view} {share:.0%}" for view, share in support.items()))
            typical = (ids[row] if ids else str(row) for row in self.typical[cluster])
            lines.append("  typical rows: " + ", ".join(typical))
        return lines


def stability(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> pd.Series | None:
    """By cluster, from pairs of some rows' clusters and the same rows' clusters in another fit."""
    best = []
    for clusters, other in pairs:
        shared = sparse.coo_array((np.ones(len(clusters)), (clusters, other))).toarray()
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        best.append(pd.Series((shared / np.maximum(either, 1)).max(axis=1))[shared.any(axis=1)])
    return pd.concat(best, axis=1).mean(axis=1) if best else None
