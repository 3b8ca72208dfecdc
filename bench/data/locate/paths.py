"""Until `predict` checks its output with `check_outputs`."""

from pathlib import Path


def data_files(folder: Path) -> list[Path]:
    return list(folder.iterdir())
