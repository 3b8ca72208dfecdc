"""How each metric is named, written and compared."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bench.errors import InputError, unknown
from bench.grouping import listed
from bench.store.record import Record


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    kind: Literal["labels", "label-free", "cost"]

    @property
    def field(self) -> str:
        """A record's own `precision` is its number format."""
        return "pair_precision" if self.name == "precision" else self.name

    @property
    def sign(self) -> int:
        """1 where more is better, -1 where less is."""
        return -1 if self.kind == "cost" else 1

    @property
    def scale(self) -> int:
        return 100 if self.kind == "labels" else 1

    @property
    def short(self) -> str:
        return self.title.removesuffix(" (%)")

    def of(self, record: Record) -> float | None:
        return getattr(record, self.field) if record.status == "ok" else None

    def text(self, value: float, like: float | None = None) -> str:
        """A figure as tables print it. Costs keep three digits of `like`, so a spread matches its mean."""
        if math.isnan(value):
            return "-"
        decimals = 1 if self.kind == "labels" else 3
        if self.kind == "cost":
            size = value if like is None else like
            decimals = min(3, max(0, 2 - math.floor(math.log10(size)))) if size > 0 else 0
        return f"{value * self.scale:z.{decimals}f}"


METRICS = {
    metric.name: metric
    for metric in (
        Metric("acc", "ACC (%)", "labels"),
        Metric("nmi", "NMI (%)", "labels"),
        Metric("ari", "ARI (%)", "labels"),
        Metric("purity", "Purity (%)", "labels"),
        Metric("balanced_acc", "Balanced ACC (%)", "labels"),
        Metric("fscore", "F-score (%)", "labels"),
        Metric("precision", "Precision (%)", "labels"),
        Metric("recall", "Recall (%)", "labels"),
        Metric("silhouette", "Silhouette", "label-free"),
        Metric("neighbour_agreement", "Neighbour agreement", "label-free"),
        Metric("fit_seconds", "Fit time (s)", "cost"),
        Metric("fit_cpu_seconds", "Fit CPU time (s)", "cost"),
        Metric("predict_seconds", "Predict time (s)", "cost"),
        Metric("predict_cpu_seconds", "Predict CPU time (s)", "cost"),
        Metric("compile_seconds", "Compile time (s)", "cost"),
        Metric("fill_seconds", "Filling time (s)", "cost"),
        Metric("peak_memory_mb", "Peak memory (MB)", "cost"),
        Metric("baseline_memory_mb", "Memory before the fit (MB)", "cost"),
        Metric("peak_gpu_memory_mb", "Peak GPU memory (MB)", "cost"),
    )
}
WITHOUT_LABELS = ("neighbour_agreement", "silhouette", "fit_seconds", "peak_memory_mb")


def usual_metric(labelled: bool) -> Metric:
    return METRICS["acc" if labelled else "neighbour_agreement"]


def time_metric(records: Iterable[Record]) -> Metric:
    """CPU time is the steadier, but it misses a GPU's work."""
    return METRICS["fit_seconds" if any(run.device == "cuda" for run in records) else "fit_cpu_seconds"]


def metrics_named(names: str | Sequence[str]) -> list[Metric]:
    wanted = [name.lower() for name in listed(names)]
    if not wanted:
        raise InputError(f"name at least one metric: {', '.join(METRICS)}")
    wanted = ["precision" if name == "pair_precision" else name for name in wanted]
    for name in wanted:
        if name not in METRICS:
            raise unknown("metric", name, METRICS)
    return [METRICS[name] for name in dict.fromkeys(wanted)]
