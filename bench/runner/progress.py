"""The progress bar on a terminal, and a line a run wherever standard error goes."""

import logging
import sys
import time
from pathlib import Path
from typing import Self

from tqdm import tqdm

from bench.applied.associations import batch_remedy
from bench.heartbeat import SILENCE_SECONDS
from bench.store.record import Record, RunSpec, settings_text

log = logging.getLogger(__name__)


class Progress:
    def __init__(self, total: int, bar: bool = True) -> None:
        self.total, self.done = total, 0
        layout = "{n_fmt}/{total_fmt} runs |{bar:20}| {elapsed} {desc}"
        self.bar = tqdm(
            total=total, bar_format=layout, disable=None if bar else True, leave=False, dynamic_ncols=True
        )
        self._started = self._said_at = time.monotonic()
        self._under_way: dict[str, str] = {}
        """By a run's description, the latest news of it."""
        self._followed: dict[tuple[str, str], None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.bar.close()
        for dataset, name in self._followed:
            log.warning("%s: clusters follow %r; %s", dataset, name, batch_remedy(name))

    def running(self, spec: RunSpec, news: str) -> None:
        self._under_way[describe(spec)] = f": {news}" if news else ""

    def show_life(self) -> None:
        """Move the bar or, where there is none, end a silence with a line."""
        under_way = list(self._under_way.items())
        text = "".join(under_way[0]) if under_way else "preparing the next run"
        if len(under_way) > 1:
            text += f", and {len(under_way) - 1} more"
        self.bar.set_description_str(text)
        if self.bar.disable and time.monotonic() - self._said_at > SILENCE_SECONDS:
            self._say(f"Under way after {time.monotonic() - self._started:.0f} s: {text}")

    def finished(self, record: Record, reused: bool, log_file: Path | None = None) -> None:
        self.done += 1
        self.bar.update()
        self._under_way.pop(describe(record), None)
        self._followed |= {(record.dataset, name): None for name in record.follows}
        if record.status != "ok":
            outcome = f"{record.status}: {record.reason}"
            if log_file and record.status != "skipped":
                outcome += f"\n    The full log is {log_file}; --debug runs it in this process."
        elif reused:
            outcome = "reused"
        else:
            score = "ok" if record.acc is None else f"ACC {100 * record.acc:.1f}"
            outcome = "; ".join([f"{score} in {record.fit_seconds:.1f} s", *record.all_warnings])
            outcome += f"; what it printed is in {log_file}" if log_file else ""
        if self.bar.disable or record.status != "ok":
            self._say(f"[{self.done}/{self.total}] {describe(record)}: {outcome}")

    def _say(self, line: str) -> None:
        tqdm.write(line, file=sys.stderr)
        self._said_at = time.monotonic()


def describe(spec: RunSpec) -> str:
    changes = spec.overrides | ({"k": spec.n_clusters} if spec.k_source == "sweep" else {})
    variant = settings_text(changes)
    marks = [text for axis, text in spec.marks().items() if axis not in spec.marks("row")]
    return ", ".join(
        [f"{spec.method}{variant and f' ({variant})'} on {spec.dataset}", f"seed {spec.seed}", *marks]
    )
