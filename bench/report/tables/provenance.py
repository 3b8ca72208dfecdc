"""Tables of what was run on what: the data and the machines."""

import pandas as pd

from bench.report.tables.remarks import data_warnings
from bench.report.tables.table import Table

K_SOURCES = {
    "labels": "number of classes",
    "card": "from the card",
    "user": "given",
    "sweep": "from a sweep",
    "estimated": "estimated from the data",
    "method": "left to the method",
}


def data_table(runs: pd.DataFrame) -> Table:
    frame = pd.DataFrame(
        {
            "dataset": own["dataset"].iloc[0],
            "protocol": run.protocol,
            "rows": f"{run.n_fitted} / {run.n_samples}",
            "k": f"{run.n_clusters or 'free'} ({K_SOURCES[run.k_source]})",
            "views": ", ".join(f"{view} ({rule})" for view, rule in zip(run.views, run.scaling)),
            "digest": run.data_digest[:12],
            "notes": " ".join([run.data_note, *data_warnings(own["record"])]).strip(),
        }
        for _, own in runs.groupby("column")
        for run in own["record"].iloc[:1]
    )
    header = ["Data", "Protocol", "Rows fitted / scored", "k", "Views (scaling)", "Content hash", "Notes"]
    return Table.of_text("Data", "Every method got these same arrays.", header, frame)


def machine_table(runs: pd.DataFrame) -> Table:
    done = runs[runs["status"] == "ok"]
    versions = [
        ", ".join(f"{name} {text}" for name, text in sorted(run.versions.items())) for run in done["record"]
    ]
    frame = done.assign(versions=versions).groupby(["machine", "versions"]).size().reset_index(name="runs")
    return Table.of_text("Hardware and versions", "", ["Machine", "Versions", "Runs"], frame)
