"""`sync` costs little more than the four calls that MLflow needs for a run."""

import pytest

from bench.store.folder import Store
from bench.tracking.mirrors import Mirrors
from tests.report.records import folder, record, seeds

RUNS = seeds("one", [0.5] * 50)


def bare_calls(results):
    from mlflow import MlflowClient

    from bench.tracking import entries
    from bench.tracking.database import database_uri

    client = MlflowClient(database_uri(results / "mlflow.db"))
    one = RUNS[0]
    tags, metrics, params = entries.tags(one), entries.metrics(one, {}, 0), entries.params(one)
    for _ in RUNS:
        run_id = client.create_run("0", tags=tags).info.run_id
        client.log_batch(run_id, metrics, params)
        client.log_inputs(run_id, [entries.dataset(one)])
        client.set_terminated(run_id)
    return True


@pytest.mark.parametrize("contender", ["ours", "MLflow's calls alone"])
def test_copying_a_run(measure, contender, tmp_path):
    mirrors = Mirrors(Store(folder(tmp_path, [record("warm")])))
    mirrors.catch_up()
    folder(tmp_path, RUNS)
    work = mirrors.catch_up if contender == "ours" else lambda: bare_calls(tmp_path)

    assert measure("a run to MLflow", contender, work, steps=len(RUNS), rounds=1, warm_up=False)
