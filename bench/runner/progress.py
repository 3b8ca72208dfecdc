"""The progress bar on a terminal, and a line a run wherever standard error goes."""

import sys
from pathlib import Path
from typing import Self

from tqdm import tqdm

from bench.store.record import Record, RunSpec, settings_text


class Progress:
    def __init__(self, total: int, bar: bool = True) -> None:
        self.total, self.done = total, 0
        layout = "{n_fmt}/{total_fmt} runs |{bar:20}| {elapsed} {desc}"
        self.bar = tqdm(
            total=total, bar_format=layout, disable=None if bar else True, leave=False, dynamic_ncols=True
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.close()

    def running(self, spec: RunSpec, epochs: str) -> None:
        self.bar.set_description_str(f"{describe(spec)}{epochs and ': '}{epochs}")

    def finished(self, record: Record, reused: bool, log_file: Path | None = None) -> None:
        self.done += 1
        self.bar.update()
        if record.status != "ok":
            outcome = f"{record.status}: {record.reason}"
            if log_file and record.status != "skipped":
                outcome += f"\n    The full log is {log_file}; --debug runs it in this process."
        elif reused:
            outcome = "reused"
        else:
            score = "ok" if record.acc is None else f"ACC {100 * record.acc:.1f}"
            outcome = "; ".join([f"{score} in {record.fit_seconds:.1f} s", *record.warnings])
            outcome += f"; what it printed is in {log_file}" if log_file else ""
        if self.bar.disable or record.status != "ok":
            tqdm.write(f"[{self.done}/{self.total}] {describe(record)}: {outcome}", file=sys.stderr)


def describe(spec: RunSpec) -> str:
    changes = spec.overrides | ({"k": spec.n_clusters} if spec.k_source == "sweep" else {})
    variant = settings_text(changes)
    marks = [text for axis, text in spec.marks().items() if axis not in spec.marks("row")]
    return ", ".join(
        [f"{spec.method}{variant and f' ({variant})'} on {spec.dataset}", f"seed {spec.seed}", *marks]
    )
