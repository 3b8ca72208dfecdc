"""The commands that repeat a stored run and export its clusters."""

import shlex

from bench.store.record import Record, settings_text


def repeat_command(record: Record, source: str = "") -> str:
    """`source` is the data's card or path. How its files were read, such as `--labels`, is not recorded."""
    words = ["--methods", record.method_reference, "--datasets", source or record.dataset]
    words += ["--views", ",".join(record.views), "--effort", record.effort]
    if record.split:
        words += ["--split", record.split]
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
    return shlex.join(["multiview-bench", "run", *words, "--seeds", str(record.seed + 1)])


def export_command(record: Record) -> str:
    words = ["--methods", record.method, "--datasets", f"{record.dataset}@{record.data_digest[:6]}"]
    words += ["--clusters", str(record.n_clusters), "--seed", str(record.seed)]
    return shlex.join(["multiview-bench", "export", *words])
