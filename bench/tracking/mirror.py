"""Keeps one MLflow store in step with the records: an experiment a data set, a run a record."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from bench.store.folder import Store
from bench.store.record import Record
from bench.tracking import entries

PAGE = 1000
EXPERIMENT_TAGS = {"made_by": "multiview-bench", "mlflow.experimentKind": "custom_model_development"}


class Mirror:
    """Every step is safe to repeat after a kill. Callers hold the folder's lock."""

    def __init__(self, client: MlflowClient, store: Store, shared: bool) -> None:
        self.client, self.store, self.shared = client, store, shared
        self._experiments: dict[str, str] = {}
        self._settled: dict[str, tuple[bool, float]] = {}

    def pending(self, records: Sequence[Record]) -> Iterator[Record]:
        """Those not yet known to be in MLflow. Looks at all of MLflow's runs at once."""
        found = defaultdict(list)
        for run in self._runs(""):
            found[run.data.tags.get("id")].append(run)
        for record in records:
            if len(runs := found[record.id]) == 1 and self._stands_for(runs[0], record):
                self._settled[record.id] = record.precedence
            else:
                yield record

    def send(self, record: Record) -> None:
        if self._settled.get(record.id) == record.precedence:
            return
        runs = list(self._runs(f"tags.id = '{record.id}'"))
        kept = next((run for run in runs if self._stands_for(run, record)), None)
        # A run that a kill left half written is completed, not repeated.
        resumed = None if kept else next((run for run in runs if _precedence(run) == record.precedence), None)
        for run in runs:
            if run is not kept and run is not resumed:
                self.client.delete_run(run.info.run_id)
        if kept is None:
            self._fill((resumed or self._start(record)).info.run_id, record)
        self._settled[record.id] = record.precedence

    def _stands_for(self, run: Run, record: Record) -> bool:
        """On a team's server, a colleague's later result of the same run stands for ours."""
        if run.info.status == "RUNNING":
            return False
        return _precedence(run) >= record.precedence if self.shared else _precedence(run) == record.precedence

    def _start(self, record: Record) -> Run:
        seconds = (record.fit_seconds or 0) + (record.predict_seconds or 0)
        return self.client.create_run(
            self._experiment(record.dataset),
            start_time=int(1000 * (record.finished_at - seconds)),
            tags={"id": record.id, "status": record.status, "finished_at": repr(record.finished_at)},
            run_name=entries.run_name(record),
        )

    def _fill(self, run_id: str, record: Record) -> None:
        metrics = entries.metrics(record, self.store.arrays(record.id))
        self.client.log_batch(run_id, metrics, entries.params(record), entries.tags(record), synchronous=True)
        state = entries.FINAL_STATE.get(record.status, "KILLED")
        self.client.set_terminated(run_id, state, int(1000 * record.finished_at))

    def _experiment(self, dataset: str) -> str:
        if dataset not in self._experiments:
            name = f"bench: {dataset}"[:400]
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                self._experiments[dataset] = self.client.create_experiment(name, tags=EXPERIMENT_TAGS)
            else:
                if experiment.lifecycle_stage == "deleted":
                    self.client.restore_experiment(experiment.experiment_id)
                self._experiments[dataset] = experiment.experiment_id
        return self._experiments[dataset]

    def _runs(self, condition: str) -> Iterator[Run]:
        ours = f"tags.made_by = '{EXPERIMENT_TAGS['made_by']}'"
        experiments = self.client.search_experiments(ViewType.ALL, 50_000, ours)
        token = None
        while experiments:
            ids = [experiment.experiment_id for experiment in experiments]
            page = self.client.search_runs(ids, condition, max_results=PAGE, page_token=token)
            yield from page
            if not (token := page.token):
                return


def _precedence(run: Run) -> tuple[bool, float]:
    return run.data.tags.get("status") == "ok", float(run.data.tags.get("finished_at", 0))
