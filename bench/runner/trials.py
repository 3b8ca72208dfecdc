"""What a sweep chose."""

from collections.abc import Sequence

import pandas as pd
from tabulate import tabulate

from bench.store.record import Record, settings_text

SEARCH = ["dataset", "data", "corruption", "method"]


def trial_table(records: Sequence[Record]) -> pd.DataFrame:
    """A row a trial, with its means over the seeds. One that lost a seed has none; the earlier wins a tie."""
    runs = pd.DataFrame(
        {
            "dataset": run.dataset,
            "data": repr((run.data_digest, run.scaling)),
            "corruption": run.corruption or "",
            "method": run.method,
            "k": run.n_clusters,
            "settings": settings_text(run.overrides) or "defaults",
            "score": run.neighbour_agreement,
            "acc": run.acc,
            "id": run.id,
        }
        for run in records
    ).astype({"score": float, "acc": float})
    seeds = runs.groupby([*SEARCH, "k", "settings"], sort=False)
    trials = (
        seeds[["score", "acc"]]
        .agg(lambda own: own.mean(skipna=False))
        .assign(runs=seeds.id.agg(list))
        .reset_index()
    )
    best = trials.dropna(subset="score").groupby(SEARCH).score.idxmax()
    return trials.assign(chosen=trials.index.isin(best))


def trials_text(trials: pd.DataFrame) -> str:
    parts = []
    for (dataset, _, corruption, method), own in trials.groupby(SEARCH, sort=False):
        shown = pd.DataFrame(
            {"k": own.k, "Settings": own.settings, "Neighbour agreement": own.score.round(3)}
        )
        if own.acc.notna().any():
            shown["ACC (%)"] = (100 * own.acc).round(1)
        table = tabulate(shown, "keys", showindex=False)
        parts += [f"{method} on {dataset} {corruption}".strip(), table, _verdict(own), ""]
    return "\n".join(parts).strip()


def _verdict(trials: pd.DataFrame) -> str:
    if not trials.chosen.any():
        return "Nothing was chosen, since no trial has a score for every seed."
    chosen, scored = trials[trials.chosen].iloc[0], trials.dropna(subset="score")
    text = f"Chosen without labels: k={chosen.k}, {chosen.settings}."
    if scored.k.nunique() > 1 and chosen.k != 2 and chosen.k in (scored.k.min(), scored.k.max()):
        text += " That k ends the range; a wider one may score higher."
    if scored.acc.notna().all():
        text += (
            f"\nIts ACC is {100 * chosen.acc:.1f}. Labels would choose {100 * trials.acc.max():.1f}, "
            "which is an upper bound and not a result."
        )
        if len(scored) > 2 and scored.score.nunique() > 1 and scored.acc.round(10).nunique() > 1:
            rho = scored.score.corr(scored.acc, method="spearman")
            text += f" The rank correlation of the score with ACC is {rho:z.2f}."
    return text
