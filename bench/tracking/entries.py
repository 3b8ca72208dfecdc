"""A record in MLflow's terms: a name, parameters, tags, metrics and a description."""

import json
import re
import textwrap
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param

from bench.store.commands import export_command, repeat_command
from bench.store.folder import Arrays
from bench.store.record import METRICS, Record, RunSpec, settings_text
from bench.store.sharing import file_name, shareable, shown_options

FINAL_STATE = {"ok": "FINISHED", "skipped": "FINISHED", "failed": "FAILED"}
"""MLflow has no state for a skip; the name and the tag `status` tell. The other statuses are KILLED."""
VALUE_LENGTH = 5000
_ABOUT_THE_DATA = ("majority_floor", "n_scored", "incomplete_rows", "absent_cells")
_NOT_PARAMS = {"settings", "overrides", "data_note", "data_options", "method_modules", "method_code"}
_TAGS = {"method", "dataset", "status", "reason", "data_warnings", "data_note", "cluster_sizes"}
_TAGS |= {"device", "threads", "start_method", "hardware"}


def variant(record: Record, stale: bool) -> str:
    """Equal only for seeds of one cell of a table. The hash stands for all that the words leave out."""
    views = "+".join(record.views)
    words = [
        settings_text(record.overrides)[:100],
        *record.marks().values(),
        f"k={record.n_clusters or 'auto'}",
    ]
    words.append(views if len(views) <= 20 else f"{record.n_views} views")
    marks = "[stale] " if stale else ""
    if record.status != "ok":
        marks += f"[{record.status}] "
    cell = record.model_copy(update={"seed": 0}).id[:6]
    return f"{marks}{record.method} ({', '.join(filter(None, words))}) #{cell}"


def params(record: Record) -> list[Param]:
    values = record.model_dump(include=set(RunSpec.model_fields) - _NOT_PARAMS)
    values |= {f"settings.{name}": value for name, value in record.settings.items()}
    return [Param(_key(name), _text(value)) for name, value in values.items() if value not in (None, [], {})]


def tags(record: Record) -> dict[str, str]:
    values = record.model_dump(include=_TAGS | ({"mask_digest", "filled"} if record.mask_digest else set()))
    values["warnings"] = record.all_warnings
    values |= {f"versions.{name}": version for name, version in record.versions.items()}
    values |= {f"details.{name}": value for name, value in record.details.items()}
    return {_key(name): _text(value) for name, value in values.items() if value not in (None, "", [])}


def metrics(record: Record, arrays: Arrays, started: int) -> list[Metric]:
    """Curves bear the time of the run's first start, so that a repeat does not add equal points again."""
    figures = record.model_dump(include={*METRICS, *_ABOUT_THE_DATA}, exclude_none=True)
    points = [(name, *point) for name in arrays if name.startswith("curve/") for point in arrays[name]]
    for snapshot in record.snapshots:
        scores = snapshot.model_dump(exclude={"stage", "epoch"}, exclude_none=True)
        points += [(f"snapshot/{snapshot.stage}/{name}", snapshot.epoch, scores[name]) for name in scores]
    return [Metric(name, value, int(1000 * record.finished_at), 0) for name, value in figures.items()] + [
        Metric(_key(name), float(value), started, int(epoch)) for name, epoch, value in points
    ]


def dataset(record: Record) -> DatasetInput:
    return DatasetInput(Dataset(record.dataset[:400], record.data_digest[:6], "multiview-bench", "{}"), [])


def description(record: Record, source: str, results: Path, local: bool) -> str:
    """The commands that repeat and export the run, in Markdown."""
    options = shown_options(record, lambda file: _as_typed(file, local))
    shown = shareable(record).model_copy(update={"data_options": options})
    if record.method_file and record.method_reference.startswith(record.method_file):
        reference = record.method_reference.replace(record.method_file, _as_typed(record.method_file, local))
        shown = shown.model_copy(update={"method_reference": reference})
    data = _as_typed(source, local)
    data = f".../{record.dataset}" if data == "..." else data
    where = "--results", _as_typed(str(results), local)
    repeat, export = repeat_command(shown, data, "--force", *where), export_command(shown, *where)
    repeat, export = (textwrap.indent(command, "    ") for command in (repeat, export))
    return f"Repeat this run:\n\n{repeat}\n\nExport it:\n\n{export}"[:VALUE_LENGTH]


def _as_typed(path: str, local: bool) -> str:
    """From the working folder where that tells nothing of the machine; else with `...` for the folders."""
    here = Path.cwd()
    if (
        path
        and local
        and not path.startswith("~")
        and here not in Path.home().parents
        and (whole := Path(path).resolve()).is_relative_to(here)
    ):
        return whole.relative_to(here).as_posix()
    return file_name(path)


def _key(name: str) -> str:
    """One key outside MLflow's alphabet, or one that looks like a relative path, loses the whole batch."""
    return "/".join(part.strip(".") or "_" for part in re.sub(r"[^\w\-./ ]", "_", name[:240]).split("/"))


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:VALUE_LENGTH]
