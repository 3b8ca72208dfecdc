"""Renew the generated parts of the README and the manual: `python docs/generate.py`.

A part stands between `<!-- generated: NAME ARGUMENTS -->` and `<!-- end -->`. NAME is a key of `PARTS`.
"""

import argparse
import io
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from pathlib import Path

import pandas as pd
from tabulate import tabulate

import bench
from bench.cli import build_parser, main
from bench.report.snapshots import SELECTS
from bench.suites import TRACKS
from methods.catalogue import catalogue

ROOT = Path(__file__).parents[1]
PART = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def markdown(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [[" ".join(str(cell).split()).replace("|", r"\|") for cell in row] for row in rows]
    padded = tabulate(cells, headers, "github", disable_numparse=True)
    # Without the padding, which would change every line whenever one cell grows.
    return re.sub(r"-{4,}", "---", re.sub(" +", " ", padded))


def table(*options: str) -> str:
    with redirect_stdout(io.StringIO()) as printed:
        assert main(["table", "--results", "reference", "--format", "markdown", *options]) == 0
    return printed.getvalue().strip()


def board(track: str) -> str:
    """The placed rows of a track's leaderboard, without its costs and footnotes."""
    lines = bench.table("reference", suite=track, layout="leaderboard")
    placed, others = lines[lines["place"].notna()], lines[lines["place"].isna()]
    rows = [
        [
            f"{row.place:.0f}",
            f"`{row.method}`",
            f"{row.rating:.0f}",
            f"{row.rating_low:.0f} to {row.rating_high:.0f}",
            row.datasets,
            f"{row.p_value:.2g}".replace("nan", ""),
            *(f"{100 * mean:.1f}".replace("nan", "") for mean in (row.mean, row.label_free, row.oracle)),
        ]
        for row in placed.itertuples()
    ]
    headers = ["Place", "Method", "Rating", "95% interval", "Data sets", "p", "ACC", "Label-free", "Oracle"]
    names = ", ".join(f"`{name}`" for name in sorted(others["method"]))
    return markdown(headers, rows) + (f"\n\nThese have records but no place: {names}." if names else "")


def picking(*methods: str) -> str:
    """The published figures of some methods on `customary`, beside ours by each selection."""
    ours = {
        select: bench.table("reference", suite="customary", published=True, select=select)
        .loc[lambda lines: lines["method"].isin(methods)]
        .groupby(["method", "dataset"])
        for select in SELECTS
    }
    cells = pd.DataFrame(
        {"published": ours["final"]["published"].max()}
        | {select: lines["mean"].first() for select, lines in ours.items()}
    )
    rows = [
        [f"`{method}`", f"`{dataset}`", *(f"{100 * acc:.1f}" for acc in accs)]
        for (method, dataset), *accs in cells.itertuples()
    ]
    return markdown(["Method", "Data set", "Published", "Final", "Label-free", "Oracle"], rows)


def headlines() -> str:
    boards, rows = bench.table("reference", layout="leaderboard"), []
    for track in TRACKS:
        placed = boards[boards["track"] == track].dropna(subset="place").sort_values("place")
        first = ", ".join(f"`{row.method}` ({row.rating:.0f})" for row in placed.head(3).itertuples())
        rows.append([f"`{track}`", placed["datasets"].max() if first else "", len(placed), first])
    return markdown(["Track", "Data sets", "Methods placed", "The first three, with their ratings"], rows)


def commands() -> str:
    choices = next(action.choices for action in build_parser()._actions if action.choices)
    assert isinstance(choices, dict)
    return "\n\n".join(
        f"## {name}\n\n{parser.description}\n\n"
        + markdown(["Argument", "Meaning"], map(_argument, parser._actions[1:]))
        for name, parser in choices.items()
    )


def _argument(action: argparse.Action) -> tuple[str, str]:
    value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
    choices = ", ".join(f"`{choice}`" for choice in action.choices or ())
    meaning = [(action.help or "") % vars(action), choices and f"(one of {choices})"]
    return f"`{' '.join([*action.option_strings[-1:], value]).strip()}`", " ".join(meaning)


def settings() -> str:
    sections = []
    for name, entry in catalogue().items():
        info, method = entry.info, entry.load()
        assigns = "assigns" if info.inductive else "does not assign"
        about = f"{info.source}. Its cost in the rows is {info.cost}, and it {assigns} new rows."
        sections += [f"## {name}", about]
        rows = [
            [f"`{key}`", field.default, method.quick.get(key, ""), field.description]
            for key, field in method.model_fields.items()
        ]
        if rows:
            sections.append(markdown(["Setting", "Default", "Quick", "Meaning"], rows))
        if info.departures:
            sections.append("Departures:\n\n" + "\n".join(f"- {text}" for text in info.departures))
    return "\n\n".join(sections)


PARTS = {
    "table": table,
    "board": board,
    "picking": picking,
    "headlines": headlines,
    "commands": commands,
    "settings": settings,
}


def pages() -> list[Path]:
    everything = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return [page for page in everything if PART.search(page.read_text("utf-8"))]


def renewed(page: Path) -> str:
    def part(match: re.Match[str]) -> str:
        name, *arguments = shlex.split(match[2])
        return f"{match[1]}\n{PARTS[name](*arguments)}\n\n{match[3]}"

    return PART.sub(part, page.read_text("utf-8"))


if __name__ == "__main__":
    for page in pages():
        page.write_text(renewed(page), "utf-8")
