"""One epoch of MSRL and its predictions at ImageNet's size, through the runner. Needs `--large K`."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import bench

SPLITS, WIDTHS = {"train": 1_281_167, "test": 50_000}, {"wide": 1536, "narrow": 768}
DISTINCT_ROWS = 20_000
ALLOWANCE_MB = 2048


def write_features(folder, k):
    """Noisy class centres in float16, in MSRL's layout. One block of rows is repeated, to save time."""
    rng, classes = np.random.default_rng(0), np.arange(DISTINCT_ROWS) % k
    for view, width in WIDTHS.items():
        centres, noise = (rng.standard_normal((rows, width), np.float32) for rows in (k, DISTINCT_ROWS))
        block = (0.5 * (centres[classes] + noise)).astype(np.float16)
        (folder / view).mkdir()
        for split, rows in SPLITS.items():
            path = folder / view / f"synthetic_{split}_feats.npy"
            stored = np.lib.format.open_memmap(path, "w+", np.float16, (rows, width))
            for start in range(0, rows, DISTINCT_ROWS):
                stored[start : start + DISTINCT_ROWS] = block[: rows - start]
    for split, rows in SPLITS.items():
        np.save(folder / f"synthetic_{split}_labels.npy", np.resize(classes, rows))


def test_imagenets_size(request, tmp_path, capsys, device):
    if not (k := request.config.getoption("large", default=None)):
        pytest.skip("writes 6 GB and takes minutes; pass --large 1000")
    # Not in tmp_path, which pytest keeps.
    with tempfile.TemporaryDirectory() as name:
        write_features(folder := Path(name), k)
        files_mb = sum(path.stat().st_size for path in folder.glob("*/*.npy")) / 2**20
        runs = bench.run(
            "msrl", [folder], seeds=1, settings={"msrl.epochs": 1}, threads=1, device=device, results=tmp_path
        )
    run = runs.iloc[0]

    assert run.status == "ok", run.reason
    with capsys.disabled():
        print(
            f"\nfiles {files_mb:.0f} MB; peak {run.peak_memory_mb:.0f} MB, "
            f"{run.peak_memory_mb - files_mb:.0f} MB more (target: at most {ALLOWANCE_MB}); "
            f"fit {run.fit_cpu_seconds:.0f} and prediction {run.predict_cpu_seconds:.0f} CPU seconds; "
            f"ACC {100 * run.acc:.1f}"
        )
