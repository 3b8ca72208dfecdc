"""The report's folder: tables and figures are saved here as they are made."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.errors import InputError
from bench.files import atomic
from bench.report import frames
from bench.report.latex import latex
from bench.report.plots.canvas import Plot
from bench.report.sheet import Sheet

GENERATOR = '<meta name="generator" content="multiview-bench">'


@dataclass(frozen=True)
class SavedTable:
    stem: str
    sheet: Sheet
    folded: bool
    command: str
    """That which makes it again."""


@dataclass(frozen=True)
class SavedPlot:
    stem: str
    caption: str


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser()
        self.index = self.folder / "index.html"
        self.table_stems: list[str] = []
        self._stems: set[str] = set()
        self._written: set[Path] = set()
        self._earlier = self._earlier_files()

    def _earlier_files(self) -> set[Path]:
        """The tables and figures that the report already in this folder links to."""
        if not self.index.exists():
            return set()
        page = self.index.read_text(encoding="utf-8", errors="replace")
        if GENERATOR not in page:
            raise InputError(f"{self.index} is not a report and would be lost; choose another --output")
        return {
            self.folder / name for name in re.findall(r'href="((?:tables|figures)/[a-z0-9-]+\.\w+)"', page)
        }

    def write(self, name: str, content: str | bytes) -> None:
        with atomic(self.folder / name) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
        self._written.add(self.folder / name)

    def table(
        self, sheet: Sheet, command: str, frame: pd.DataFrame | None = None, folded: bool = False
    ) -> SavedTable:
        """The CSV file holds `frame`, or else the sheet's own text."""
        if frame is None:
            texts = [[entry.text for entry in row] for row in sheet.rows]
            frame = pd.DataFrame(texts, columns=[entry.text for entry in sheet.header])
        stem = self._stem("tables", sheet.title)
        self.write(f"{stem}.tex", latex([sheet]))
        self.write(f"{stem}.csv", frames.csv(frame))
        self.table_stems.append(stem)
        return SavedTable(stem, sheet, folded, command)

    def plots(self, plots: list[Plot], prefix: str = "") -> list[SavedPlot]:
        saved = [SavedPlot(self._stem("figures", f"{prefix} {plot.name}"), plot.caption) for plot in plots]
        for plot, place in zip(plots, saved):
            for suffix, content in plot.files().items():
                self.write(f"{place.stem}.{suffix}", content)
        return saved

    def remove_outdated(self) -> None:
        """A figure of an earlier report would pass for a current one."""
        for path in self._earlier - self._written:
            path.unlink(missing_ok=True)

    def _stem(self, folder: str, name: str) -> str:
        base = f"{folder}/{re.sub('[^a-z0-9]+', '-', name.lower())[-80:].strip('-') or 'table'}"
        stem, number = base, 1
        while stem in self._stems:
            number += 1
            stem = f"{base}-{number}"
        self._stems.add(stem)
        return stem
