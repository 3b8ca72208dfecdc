"""The commands that repeat a stored run and export its clusters."""

import shlex

from bench.store.record import Record, settings_text

UNKNOWN_OPTIONS = "add any options that read its data, such as --labels or --batch"


def repeat_command(record: Record, source: str = "", *more: str) -> str:
    """`source` is the data's card or path. A comment says so if the record does not know how it was read."""
    words = ["--methods", record.method_reference, "--datasets", source or record.dataset]
    words += ["--effort", record.effort]
    known = {"views": record.views} | ({"split": [record.split]} if record.split else {})
    for name, values in (known if record.data_options is None else record.data_options).items():
        words.append(f"--{name.replace('_', '-')}" + (f"={','.join(values)}" if values else ""))
    if record.k_source == "estimated":
        words += ["--clusters", "auto"]
    elif record.k_source in ("user", "sweep"):
        words += ["--clusters", str(record.n_clusters)]
    if record.preset:
        words += ["--preset", record.preset]
    for name, value in record.overrides.items():
        words += ["--set", f"{record.method}.{settings_text({name: value})}"]
    if record.precision != "float32":
        words += ["--precision", record.precision]
    if record.corruption:
        words += ["--corrupt", record.corruption]
    if record.row_order == "file":
        words += ["--audit-order"]
    command = shlex.join(["multiview-bench", "run", *words, "--seeds", str(record.seed + 1), *more])
    return f"{command}  # {UNKNOWN_OPTIONS}" if record.data_options is None else command


def export_command(record: Record, *more: str) -> str:
    words = ["--methods", record.method, "--datasets", f"{record.dataset}@{record.data_digest[:6]}"]
    words += ["--clusters", str(record.n_clusters), "--seed", str(record.seed)]
    return shlex.join(["multiview-bench", "export", *words, *more])
