"""What is stored about a run and about its data. A new field needs a default, so old records still open."""

import json
import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict

from bench.files import fingerprint

Status = Literal["ok", "skipped", "failed", "timeout", "out_of_memory"]
Protocol = Literal["transductive", "held-out"]
Effort = Literal["quick", "full"]
RowOrder = Literal["shuffled", "file"]
Side = Literal["row", "column"]

LABEL_SCORES = ("acc", "nmi", "ari", "purity", "balanced_acc", "fscore", "pair_precision", "recall")
LABEL_FREE_SCORES = ("silhouette", "neighbour_agreement")
COSTS = (
    "fit_seconds",
    "fit_cpu_seconds",
    "predict_seconds",
    "predict_cpu_seconds",
    "compile_seconds",
    "fill_seconds",
    "peak_memory_mb",
    "baseline_memory_mb",
    "peak_gpu_memory_mb",
)
METRICS = (*LABEL_SCORES, *LABEL_FREE_SCORES, *COSTS)
MEMORY_SKIP = "needs about"
"""How the reason begins where a run was skipped for its estimate of memory."""
NEAR_CHANCE = "near chance: neighbouring rows share a cluster hardly more often than random ones do"
CHANCE_AGREEMENT = 0.035
"""Below this `neighbour_agreement`, no cell of the reference results has an ARI above 0.11."""
FEWEST_ROWS_TO_JUDGE = 30
"""With fewer, a row's 10 neighbours are too much of the data to tell clusters from chance."""


def settings_text(settings: Mapping[str, Any]) -> str:
    """As `--set` takes them."""
    return ", ".join(f"{name}={_value_text(settings[name])}" for name in sorted(settings))


def _value_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":")).removesuffix(".0")


@dataclass(frozen=True)
class Axis:
    """How a field of `Identity` shows in tables, MLflow and baselines."""

    side: Side | None = None
    """Runs that differ in it never share a table's row, or its column."""
    mark: Callable[[Any], str] = lambda value: ""
    """What a label says of a value; nothing of the usual one."""
    in_baseline: bool = True
    """Whether fresh runs must equal a baseline's in it. If not, a change in it is what `check` judges."""


def _unless(usual: Any, text: str = "{}") -> Callable[[Any], str]:
    return lambda value: "" if value == usual else text.format(value)


class Identity(BaseModel):
    """All that decides a run's result. Two runs with one identity are the same run.

    A new axis is one field here, with an `Axis` and with the default that earlier runs had.
    """

    model_config = ConfigDict(frozen=True)

    method: Annotated[str, Axis("row")]
    revision: Annotated[str, Axis("row", in_baseline=False)]
    """The method's revision; for a user's own method, with a hash of its code."""
    settings: Annotated[dict[str, Any], Axis(in_baseline=False)]
    """Under a preset they vary along a row, so tables go by `overrides`."""
    effort: Annotated[Effort, Axis("row", _unless("full"))]
    preset: Annotated[str | None, Axis("row", _unless(None, "label-tuned"), in_baseline=False)] = None
    """The label-tuned preset that supplied settings, if one did."""
    data_digest: Annotated[str, Axis("column", in_baseline=False)]
    scaling: Annotated[list[str], Axis("column", in_baseline=False)]
    protocol: Annotated[Protocol, Axis("column", in_baseline=False)]
    row_order: Annotated[RowOrder, Axis(mark=_unless("shuffled", "file order"))] = "shuffled"
    precision: Annotated[Literal["float32", "bfloat16"], Axis("row", _unless("float32"))] = "float32"
    corruption: Annotated[str | None, Axis("column", _unless(None))] = None
    """What was done to complete data, such as `missing=0.5`."""
    extension: Annotated[int, Axis(in_baseline=False)] = 1
    """The revision of the shared held-out rule, for a run that is `extended` by it."""
    n_clusters: Annotated[int, Axis("column")]
    """0 where a method that finds k itself was given none."""
    seed: Annotated[int, Axis(in_baseline=False)]

    @property
    def id(self) -> str:
        # Fields at their default stay out, so that adding one leaves every stored id as it is.
        return fingerprint(
            {
                name: getattr(self, name)
                for name, field in Identity.model_fields.items()
                if getattr(self, name) != field.default
            }
        )

    def key(self, side: Side) -> Hashable:
        """Equal for runs that may share a table's row, or its column."""
        return tuple(repr(getattr(self, name)) for name, axis in AXES.items() if axis.side == side)

    def marks(self, side: Side | None = None) -> dict[str, str]:
        """By axis, what a label says of those that are off their usual value: of one side, or of all."""
        texts = {
            name: axis.mark(getattr(self, name)) for name, axis in AXES.items() if side in (None, axis.side)
        }
        return {name: text for name, text in texts.items() if text}

    @property
    def masked(self) -> bool:
        """Whether views were hidden from it, and so scaling was fitted afresh."""
        return self.corruption is not None and self.corruption.startswith("missing=")

    @property
    def data_key(self) -> str:
        """Names the stored `DataFacts` of this run."""
        mask = [self.corruption, self.seed] if self.masked else []
        return fingerprint([self.data_digest, self.scaling, *mask])


AXES: dict[str, Axis] = {name: field.metadata[0] for name, field in Identity.model_fields.items()}


class RunSpec(Identity):
    """A run's description: plain data, the same here and on a cluster worker."""

    method_reference: str
    """The name or `module:Class` that finds the method again."""
    method_file: str | None = None
    """The file of a user's own method."""
    method_code: dict[str, str] = {}
    """Checksums of that file, under ".", and of the user's others that it used, by their path from it."""
    method_modules: list[str] = []
    """Those other files, in a record that has no `method_code`."""
    overrides: dict[str, Any] = {}
    """The settings that differ from the method's own at this effort."""
    uses_class_names: bool = False
    extended: bool = False
    """Whether held-out rows get their cluster from the shared rule, for want of a `predict`."""
    dataset: str
    split: str | None = None
    views: list[str]
    data_options: dict[str, list[str]] | None = None
    """The options that read the data, with their values as typed. None where they are not known."""
    data_note: str = ""
    n_samples: int
    """Rows scored."""
    n_fitted: int
    n_views: int
    k_source: Literal["labels", "card", "user", "sweep", "estimated", "method"]
    k_candidates: list[tuple[int, float]] = []
    """Where k was estimated: (k, score) of the estimate, then of the runners-up."""


class Snapshot(BaseModel):
    """The scores of the fitted rows' clusters as they stood during a fit."""

    stage: str
    """The stage of training; `STAGE/READOUT` for a read-out other than the method's own."""
    epoch: int
    """Epochs done in that stage."""
    acc: float | None = None
    nmi: float | None = None
    neighbour_agreement: float | None = None


class Record(RunSpec):
    """A run's outcome. Scores are fractions, and None where they could not be had."""

    status: Status
    reason: str | None = None
    warnings: list[str] = []
    data_warnings: list[str] = []
    """What in the data could flatter or spoil the result."""
    follows: list[str] = []
    """Annotations that the clusters follow, and that may be a batch or what the user is looking for."""
    log: str = ""
    """The end of what a run that was not `ok` printed, with its traceback."""

    acc: float | None = None
    nmi: float | None = None
    ari: float | None = None
    purity: float | None = None
    balanced_acc: float | None = None
    fscore: float | None = None
    pair_precision: float | None = None
    """Over pairs of rows, like `fscore` and `recall`. `precision` is the number format."""
    recall: float | None = None
    n_scored: int | None = None
    """Rows that have a label."""
    contingency: list[tuple[int, int, int]] = []
    """(class, cluster, rows) wherever rows is not 0: any score against labels follows from it."""
    majority_floor: float | None = None
    """The ACC of one cluster for all rows."""
    silhouette: float | None = None
    neighbour_agreement: float | None = None
    cluster_sizes: list[int] = []
    details: dict[str, Any] = {}
    snapshots: list[Snapshot] = []
    """Under the transductive protocol only: scores of fitted rows must not pass for held-out ones."""

    incomplete_rows: float = 0
    """The share of rows that lack a view."""
    absent_cells: float = 0
    """The share of row-view pairs that are absent."""
    mask_digest: str | None = None
    filled: bool = False
    """Whether absent views came from the shared filling."""

    fit_seconds: float | None = None
    fit_cpu_seconds: float | None = None
    predict_seconds: float | None = None
    predict_cpu_seconds: float | None = None
    compile_seconds: float | None = None
    fill_seconds: float | None = None
    peak_memory_mb: float | None = None
    baseline_memory_mb: float | None = None
    peak_gpu_memory_mb: float | None = None

    device: str | None = None
    threads: int | None = None
    start_method: str | None = None
    hardware: str | None = None
    versions: dict[str, str] = {}
    finished_at: float
    """Seconds since 1970."""

    @property
    def precedence(self) -> tuple[bool, float]:
        """Of two records of one run the greater stands: one that is `ok`, then the later."""
        return self.status == "ok", self.finished_at

    @property
    def skipped_for_memory(self) -> bool:
        return self.status == "skipped" and bool(
            re.match(rf"{MEMORY_SKIP} [\d.]+ (\wiB|bytes)", self.reason or "")
        )

    @property
    def all_warnings(self) -> list[str]:
        """The run's own, and what its label-free score says."""
        # Views of noise dilute the score, however good the clusters are.
        judged = self.n_samples >= FEWEST_ROWS_TO_JUDGE and self.n_views == len(self.views)
        if judged and self.neighbour_agreement is not None and self.neighbour_agreement < CHANCE_AGREEMENT:
            return [*self.warnings, NEAR_CHANCE]
        return self.warnings

    def flat(self) -> dict[str, Any]:
        """One row of `--json` or of a data frame."""
        fields = self.model_dump(mode="json", exclude={"contingency"})
        return {"id": self.id, **fields, "warnings": self.all_warnings}


class Request(BaseModel):
    """The last time that a command asked for this content under this name, even if all was reused."""

    name: str
    data_digest: str
    at: float
    """Seconds since 1970; the same for all the data of one command."""


class ViewFacts(BaseModel):
    """Enough about a view to read new rows of it the same way."""

    name: str
    width: int
    scaling: str
    image_shape: tuple[int, int, int] | None = None
    columns: list[str] | None = None
    """The header of a table."""
    backbone: str | None = None
    """The backbone that made these features from images."""


class DataFacts(BaseModel):
    """What a results folder keeps about a data set, beside its arrays."""

    name: str
    source: str = ""
    views: list[ViewFacts]
    class_names: list[str] = []
    ids: list[str] | None = None
    """Of the scored rows, in the input's order."""
