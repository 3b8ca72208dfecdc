"""A record in MLflow's terms: a name, parameters, tags and metrics."""

import json
import re
from typing import Any

from mlflow.entities import Metric, Param, RunTag

from bench.store.folder import Arrays
from bench.store.record import METRICS, Record, RunSpec, settings_text

FINAL_STATE = {"ok": "FINISHED", "skipped": "FINISHED", "failed": "FAILED"}
"""MLflow has no state for a skip; the tag `status` tells. The other statuses are KILLED."""
VALUE_LENGTH = 5000
_ABOUT_THE_DATA = ("majority_floor", "n_scored", "incomplete_rows", "absent_cells")


def run_name(record: Record) -> str:
    return f"{variant(record)}, seed {record.seed}"[:200]


def variant(record: Record) -> str:
    """What runs must share, apart from their data, to be averaged together."""
    marks = list(filter(None, [settings_text(record.overrides), *record.marks().values()]))
    return f"{record.method} ({', '.join(marks)})" if marks else record.method


def params(record: Record) -> list[Param]:
    described = record.model_dump(
        include=set(RunSpec.model_fields) - {"settings", "overrides", "data_note", "method_modules"}
    )
    values = described | {f"settings.{name}": value for name, value in record.settings.items()}
    return [Param(_key(name), _text(value)) for name, value in values.items() if value not in (None, [])]


def tags(record: Record) -> list[RunTag]:
    shown = {"method", "dataset", "status", "reason", "warnings", "data_note", "cluster_sizes", "log"}
    shown |= {"mask_digest", "filled"} if record.mask_digest else set()
    values = {
        **record.model_dump(include=shown | {"device", "threads", "start_method", "hardware"}),
        **{f"versions.{name}": version for name, version in record.versions.items()},
        **{f"details.{name}": value for name, value in record.details.items()},
        "variant": variant(record),
    }
    return [RunTag(_key(name), _text(value)) for name, value in values.items() if value not in (None, "", [])]


def metrics(record: Record, arrays: Arrays) -> list[Metric]:
    when = int(1000 * record.finished_at)
    figures = record.model_dump(include={*METRICS, *_ABOUT_THE_DATA}, exclude_none=True)
    return [Metric(name, value, when, 0) for name, value in figures.items()] + [
        Metric(_key(name), float(value), when, int(epoch))
        for name in arrays
        if name.startswith("curve/")
        for epoch, value in arrays[name]
    ]


def _key(name: str) -> str:
    """One key outside MLflow's alphabet, or one that looks like a relative path, loses the whole batch."""
    return "/".join(part.strip(".") or "_" for part in re.sub(r"[^\w\-./ ]", "_", name[:240]).split("/"))


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:VALUE_LENGTH]
