"""Follow-up times with their events: finding them among annotations, the log-rank test and Kaplan-Meier."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bench.errors import InputError, unknown

TIME = {"time", "days", "day", "weeks", "months", "month", "years", "duration", "futime", "followup", "fu"}
EVENT = {"event", "status", "fustat", "vital", "death", "dead", "died", "deceased", "censored"}
SURVIVAL = {"survival", "surv", "overall", "os"}
OTHER_ENDPOINTS = {"pfs", "pfi", "dfs", "dfi", "dss", "rfs", "efs"}
FILLERS = {"to", "in", "of", "is", "or", "last", "follow", "up"}
HAPPENED = r"1|true$|y$|yes$|dead|deceased|died|death|event|relapse|recur|progress"
NOT_YET = r"0|false$|n$|no\b|alive|living|censor|disease.?free"


@dataclass(frozen=True, eq=False)
class Survival:
    name: str
    times: np.ndarray
    events: np.ndarray
    """1 where the event was seen, and 0 where the row was censored. Either array may hold NaN."""

    def known(self, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The times, events and clusters of the rows that have both."""
        rows = np.isfinite(self.times + self.events)
        return self.times[rows], self.events[rows] == 1, clusters[rows]

    def log_rank(self, clusters: np.ndarray) -> tuple[float, float] | None:
        """The highest hazard over the lowest, and the p-value. SciPy's test takes only two groups."""
        times, events, clusters = self.known(clusters)
        moments, deaths = np.unique(times[events], return_counts=True)
        groups = [clusters == each for each in np.unique(clusters[times >= moments.min(initial=np.inf)])]
        if len(groups) < 2:
            return None
        at_risk = np.array([rows.sum() - np.searchsorted(np.sort(times[rows]), moments) for rows in groups])
        total = at_risk.sum(axis=0)
        shares, spread = at_risk / total, deaths * (total - deaths) / np.maximum(total - 1, 1)
        observed, expected = np.array([events[rows].sum() for rows in groups]), shares @ deaths
        covariance = (np.diag(shares @ spread) - (shares * spread) @ shares.T)[1:, 1:]
        excess = (observed - expected)[1:]
        # Half an event on both sides keeps the ratio finite for a cluster without events.
        hazards = (observed + 0.5) / (expected + 0.5)
        p = stats.chi2.sf(excess @ np.linalg.pinv(covariance) @ excess, len(excess))
        return hazards.max() / hazards.min(), p

    def curves(self, clusters: np.ndarray) -> list[tuple[int, list[float], list[float]]]:
        """Each cluster, with its times and the Kaplan-Meier estimate from each of them on."""
        times, events, clusters = self.known(clusters)
        found = []
        for cluster in np.unique(clusters).tolist():
            rows = clusters == cluster
            curve = stats.ecdf(stats.CensoredData.right_censored(times[rows], ~events[rows])).sf
            found.append((cluster, curve.quantiles.tolist(), curve.probabilities.tolist()))
        return found


def named_survival(annotations: pd.DataFrame, columns: list[str]) -> Survival:
    if len(columns) != 2:
        raise InputError(f"--survival takes two annotations, as TIME,EVENT; got {', '.join(columns)}")
    for name in set(columns) - set(annotations):
        raise unknown("annotation", name, annotations)
    time, event = columns
    if not _are_times(annotations[time]) or (events := _events(annotations[event])) is None:
        raise InputError(f"--survival needs times of 0 or more in {time!r}, and 1 (event) or 0 in {event!r}")
    return Survival(f"{time}, {event}", annotations[time].to_numpy(float, na_value=np.nan), events)


def found_survival(annotations: pd.DataFrame) -> list[Survival]:
    """Pairs whose names agree but for the words that say which is which, such as OS_MONTHS and OS_STATUS."""
    words = {name: words_of(name) for name in annotations}
    times = [
        name
        for name in words
        if words[name] & (TIME | SURVIVAL | OTHER_ENDPOINTS) and _are_times(annotations[name])
    ]
    events = [name for name in words if words[name] & (EVENT | SURVIVAL | OTHER_ENDPOINTS)]
    found = []
    for event in events:
        stem = words[event] - TIME - EVENT - SURVIVAL - FILLERS
        own = [name for name in times if words[name] - TIME - EVENT - SURVIVAL - FILLERS == stem]
        if own and (seen := _events(annotations[event])) is not None:
            # Some cohorts give the days to death in one column, and the days to the last visit in another.
            parts = own if any(words[name] & EVENT for name in own) else own[:1]
            each = annotations[parts].astype(float).max(axis=1).to_numpy()
            # Times that only those with the event have would leave out everyone who was censored.
            if np.isfinite(each[seen == 0]).any() or not (seen == 0).any():
                found.append(Survival(", ".join([*parts, event]), each, seen))
    return found


def words_of(name: str) -> set[str]:
    """In lower case, from snake_case, dotted.names or camelCase."""
    return {word.lower() for word in re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+", name)}


def _are_times(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and values.nunique() > 2 and values.min() >= 0


def _events(values: pd.Series) -> np.ndarray | None:
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(float, na_value=np.nan)
        # R codes the event as 2.
        numbers = numbers - 1 if set(values.dropna()) == {1, 2} else numbers
    else:
        text = values.astype(str).str.strip().str.lower()
        numbers = np.select(
            [text.str.match(HAPPENED, na=False), text.str.match(NOT_YET, na=False)], [1, 0], np.nan
        )
    known = numbers[~np.isnan(numbers)]
    if not (known.size and np.isin(known, [0, 1]).all()):
        return None
    return 1 - numbers if "censored" in words_of(str(values.name)) else numbers
