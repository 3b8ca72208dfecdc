"""Tables of what was run on what: data, methods, machines, and all that went wrong."""

from collections.abc import Sequence

from bench.report.board import machine
from bench.report.grid import Grid, grouped
from bench.report.sheet import Sheet
from bench.store.record import Record, settings_text
from methods.catalogue import catalogue

K_SOURCES = {
    "labels": "number of classes",
    "card": "from the card",
    "user": "given",
    "sweep": "from a sweep",
    "estimated": "estimated from the data",
    "method": "left to the method",
}


def _text_sheet(title: str, caption: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> Sheet:
    return Sheet.plain(title, caption, header, rows, text_columns=len(header))


def data_sheet(grid: Grid) -> Sheet:
    rows = [
        [
            column.label,
            run.protocol,
            f"{run.n_fitted} / {run.n_samples}",
            f"{run.n_clusters or 'free'} ({K_SOURCES[run.k_source]})",
            ", ".join(f"{view} ({rule})" for view, rule in zip(run.views, run.scaling)),
            run.data_digest[:12],
            run.data_note,
        ]
        for column in grid.columns
        for run in [column.sample]
    ]
    header = ["Data", "Protocol", "Rows fitted / scored", "k", "Views (scaling)", "Content hash", "Note"]
    return _text_sheet("Data", "Every method got these same arrays.", header, rows)


def method_sheet(grid: Grid) -> Sheet:
    rows = []
    for row in grid.rows:
        run = row.sample
        entry = None if run.method_file else catalogue().get(run.method)
        source = entry.info.source if entry else "not built in"
        settings = "by data set" if run.preset else settings_text(run.settings)
        rows.append(
            [row.label, source, run.revision, settings, " ".join(entry.info.departures) if entry else ""]
        )
    header = ["Method", "Source", "Revision", "Settings", "Departures from the source"]
    return _text_sheet("Methods", "", header, rows)


def machine_sheet(grid: Grid) -> Sheet:
    def versions(run: Record) -> str:
        return ", ".join(f"{name} {version}" for name, version in sorted(run.versions.items()))

    finished = [run for run in grid.records if run.status == "ok"]
    groups = grouped(finished, lambda run: (machine(run), versions(run)))
    rows = sorted([machine(runs[0]), versions(runs[0]), str(len(runs))] for runs in groups)
    return _text_sheet("Hardware and versions", "", ["Machine", "Versions", "Runs"], rows)


def trouble_sheet(grid: Grid) -> Sheet:
    rows = []
    for (row, column), runs in grid.runs.items():
        seeds: dict[tuple[str, str], list[str]] = {}
        for run in runs:
            found = [("warning", warning) for warning in run.warnings]
            for event in found if run.status == "ok" else [(run.status, run.reason or ""), *found]:
                seeds.setdefault(event, []).append(str(run.seed))
        rows += [[kind, row.label, column.label, ", ".join(own), text] for (kind, text), own in seeds.items()]
    rows.sort(key=lambda line: (line[0] == "skipped", line))
    caption = "" if rows else "Every run finished, with no warning."
    return _text_sheet(
        "Failures and warnings", caption, ["Outcome", "Method", "Data", "Seeds", "Message"], rows
    )
