"""Clusters tested against what describes the rows: annotations, row totals and the views that rows lack."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from bench.applied.survival import Survival, words_of
from bench.data.dataset import Dataset
from methods.view import View

CATEGORIES, NUMBERS, TIMES = "chi-square", "Kruskal-Wallis", "log-rank"
EFFECTS = {CATEGORIES: "Cramér's V", NUMBERS: "epsilon squared", TIMES: "highest hazard / lowest"}
ABSENT_VIEWS, ROW_TOTAL = "absent views", "row total of "
BATCH_WORDS = words_of(
    "batch batches donor sample patient subject individual participant mouse animal replicate rep site "
    "centre center hospital lab plate well lane run chip slide flowcell pool library channel ident hashtag "
    "hto hash platform technology tech chemistry protocol kit panel scanner instrument machine device "
    "operator experiment study dataset cohort source session date"
)
SOUGHT_WORDS = words_of(
    "type celltype subtype status class label labels cluster clusters leiden louvain diagnosis"
)
DEPTH_WORDS = {"depth", "counts", "count", "umi", "umis", "reads", "fragments", "genes", "libsize", "library"}
STRONG, SIGNIFICANT = 0.5, 0.01
FEW_VALUES = 10
FEWEST_TOTALLED_COLUMNS = 10
SIMULATIONS, MOST_SIMULATED_CELLS = 2000, 2000


def descriptions(data: Dataset) -> pd.DataFrame:
    """All that the scored rows' clusters are tested against, as categories or numbers."""
    split, columns = data.scored, _annotations(data)
    if split.labels is not None:
        classes = pd.Series(split.labels).map(dict(enumerate(data.class_names)))
        columns.setdefault("labels", classes.astype("category"))
    for position, view in enumerate(split.views):
        if view.name not in data.encodings and (totals := _row_totals(view.measured)) is not None:
            has = True if split.present is None else split.present[:, position]
            columns[ROW_TOTAL + view.name] = pd.Series(np.where(has, totals, np.nan))
    if split.present is not None:
        patterns, rows = np.unique(split.present, axis=0, return_inverse=True)
        names = [" + ".join(view.name for view, has in zip(split.views, own) if not has) for own in patterns]
        columns[ABSENT_VIEWS] = pd.Series(
            np.array([name or "none" for name in names])[rows], dtype="category"
        )
    return pd.DataFrame(
        {name: values for name, values in columns.items() if _can_be_tested(values)}, range(len(split))
    )


def _annotations(data: Dataset) -> dict[str, pd.Series]:
    given = {} if data.scored.annotations is None else data.scored.annotations
    columns = {str(name): _typed(str(name), values.reset_index(drop=True)) for name, values in given.items()}
    # A MuData gives a modality's column twice, as `batch` and as `rna:batch`.
    return {
        name: values
        for name, values in columns.items()
        if ":" not in name or not values.equals(columns.get(name.partition(":")[2]))
    }


def associations(
    described: pd.DataFrame, clusters: np.ndarray, survival: Sequence[Survival] = ()
) -> pd.DataFrame:
    """annotation, test, effect and p, the least p first. P-values get the Benjamini-Hochberg correction."""
    lines = [(each.name, TIMES, *found) for each in survival if (found := each.log_rank(clusters))]
    # A censored time or its event, tested alone, would mislead.
    timed = {name for each in survival for name in each.name.split(", ")}
    for name, values in described.items():
        known = values.notna().to_numpy()
        if name not in timed and len(np.unique(clusters[known])) > 1:
            test = _of_categories if values.dtype == "category" else _of_numbers
            lines.append((name, *test(values[known], clusters[known])))
    table = pd.DataFrame(lines, columns=["annotation", "test", "effect", "p"]).astype({"effect": float})
    table["p"] = stats.false_discovery_control(table["p"]) if lines else []
    return table.round({"effect": 4}).sort_values(["p", "effect"], ascending=[True, False], ignore_index=True)


def followed(table: pd.DataFrame) -> pd.DataFrame:
    """The associations that are both strong and sure."""
    return table[(table["p"] < SIGNIFICANT) & (table["effect"] >= STRONG)]


def confounding(data: Dataset, clusters: np.ndarray) -> list[str]:
    """Warnings and remedies, where the scored rows' clusters follow a batch, depth or absent views."""
    described = descriptions(data)
    remedies = {name: remedy for name in described if (remedy := _remedy(data, name, described[name]))}
    strong = followed(associations(described[list(remedies)], clusters))
    return [
        f"the clusters follow {name!r} ({EFFECTS[test]} {effect:.2f}); {remedies[name]}"
        for name, test, effect, _ in strong.itertuples(index=False)
    ]


def possible_batches(data: Dataset, clusters: np.ndarray) -> list[str]:
    """Categories that the clusters follow, whose names do not tell if they are a batch or what is sought."""
    unknown = {
        name: values
        for name, values in _annotations(data).items()
        if values.dtype == "category" and _can_be_tested(values)
        if may_be_batch(name) and not _remedy(data, name, values)
    }
    return followed(associations(pd.DataFrame(unknown), clusters))["annotation"].tolist() if unknown else []


def _remedy(data: Dataset, name: str, values: pd.Series) -> str | None:
    """None for what a user may well want the clusters to follow."""
    depth = (
        "if that is depth and no trait of the groups, leave out the rows with the lowest totals, or scale "
        "the counts by --scaling log_counts (lsi for peaks)"
    )
    if name == ABSENT_VIEWS:
        return "--rows shared clusters only the rows that have all views"
    if name == data.batch:
        return "--batch did not remove that, so the batches may hold different kinds of rows"
    if values.dtype == "category":
        return batch_remedy(name) if _is_batch(name) else None
    if name.startswith(ROW_TOTAL):
        view = data.views[name.removeprefix(ROW_TOTAL)].measured
        scaling = next(facts.scaling for facts in data.view_facts if facts.name == view.name)
        return depth if scaling in ("log_counts", "clr", "lsi") or np.mean(_sample(view) == 0) > 0.5 else None
    return depth if words_of(name) & DEPTH_WORDS and not words_of(name) & {"pct", "percent"} else None


def may_be_batch(name: str) -> bool:
    """Unless its name says that it is what the user looks for."""
    return name != ABSENT_VIEWS and not words_of(name) & SOUGHT_WORDS


def batch_remedy(name: str) -> str:
    return f"if that is a batch, take it out with --batch {shlex.quote(name)}"


def _is_batch(name: str) -> bool:
    return bool(words_of(name) & BATCH_WORDS) and may_be_batch(name)


def _typed(name: str, values: pd.Series) -> pd.Series:
    """Whole numbers are codes if there are few of them, or if the name says so."""
    if values.dtype.kind not in "iuf":
        return values.astype(object).map(str, na_action="ignore").astype("category")
    numbers = values.astype(float).replace([np.inf, -np.inf], np.nan)
    coded = numbers.nunique() <= FEW_VALUES or (_is_batch(name) and numbers.nunique() <= len(numbers) / 10)
    if coded and not (numbers.dropna() % 1).any():
        return numbers.astype("category").cat.rename_categories("{:.0f}".format)
    return numbers


def _can_be_tested(values: pd.Series) -> bool:
    """Neither a constant, nor a name or a remark for each row."""
    return values.nunique() > 1 and (values.dtype != "category" or values.nunique() <= values.count() / 2)


def _row_totals(view: View) -> np.ndarray | None:
    """Of a view of amounts."""
    if view.width < FEWEST_TOTALLED_COLUMNS or view.image_shape or (_sample(view) < 0).any():
        return None
    totals = np.asarray(view.stored.sum(axis=1, dtype=np.float64))
    return totals if view.order is None else totals[view.order]


def _sample(view: View) -> np.ndarray:
    return replace(view, scalings=())[:: 1 + len(view) // 50]


def _of_categories(values: pd.Series, clusters: np.ndarray) -> tuple[str, float, float]:
    """With Cramér's V less its bias (Bergsma, 2013), which small samples would otherwise inflate."""
    table, n = stats.contingency.crosstab(clusters, values.cat.codes).count, len(clusters)
    statistic, p, freedom, expected = stats.chi2_contingency(table, correction=False)
    if expected.min() < 5 and table.size <= MOST_SIMULATED_CELLS:
        # Rare categories and tiny clusters make the usual p-value too small; random tables do not.
        drawn = stats.random_table(table.sum(axis=1), table.sum(axis=0)).rvs(SIMULATIONS, random_state=0)
        beyond = np.sum(((drawn - expected) ** 2 / expected).sum(axis=(1, 2)) >= statistic * (1 - 1e-9))
        p = (beyond + 1) / (SIMULATIONS + 1) if beyond else min(p, 1 / SIMULATIONS)
    smaller = min(size - 1 - (size - 1) ** 2 / (n - 1) for size in table.shape)
    return CATEGORIES, np.sqrt(max(statistic / n - freedom / (n - 1), 0) / smaller) if smaller > 0 else 0, p


def _of_numbers(values: pd.Series, clusters: np.ndarray) -> tuple[str, float, float]:
    statistic, p = stats.kruskal(*(group for _, group in values.groupby(clusters)))
    return NUMBERS, statistic / (len(values) - 1), p
