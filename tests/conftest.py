import os
from pathlib import Path

import pytest
from hypothesis import settings

# Test workers share the machine's cores, and scores are stored for one thread.
for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
os.environ["BENCH_OFFLINE"] = "1"
# Tables wrap at the terminal's width, which xdist and each developer set differently.
os.environ["COLUMNS"] = "120"
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["BENCH_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party data, which is not part of the repository."""
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("BENCH_TEST_DATA", beside))
    if not folder.is_dir():
        pytest.skip("needs the third-party data sets; set BENCH_TEST_DATA to their folder")
    return folder
