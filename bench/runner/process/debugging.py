"""`--debug`: runs in this process, where printing and breakpoints are live. Nothing is stored or limited."""

import traceback
from bdb import BdbQuit
from collections.abc import Callable, Sequence
from dataclasses import replace

from bench.method_lookup import find_method
from bench.runner.plan.grid import Run
from bench.runner.process.execute import execute, failure
from bench.runner.process.inputs import tasks_of
from bench.runner.process.job import Outcome
from bench.runner.process.resources import Resources
from bench.runner.progress import Progress
from bench.runner.recording import Scorer
from bench.runner.results import NO_GROUPS, Result, job_of


def debug(runs: Sequence[Run], resources: Resources, on_result: Callable[[Result], None]) -> list[Result]:
    scorer, results = Scorer(), []
    with Progress(len(runs), bar=False) as progress:
        for run in runs:
            outcome = _outcome(run, resources)
            record = scorer.record(run, outcome)
            results.append(Result(run, record, False, assignments=outcome.arrays.get("assignments")))
            progress.finished(record, False)
            on_result(results[-1])
    return results


def _outcome(run: Run, resources: Resources) -> Outcome:
    if run.spec.n_clusters == 1:
        return Outcome("skipped", NO_GROUPS)
    tasks = tasks_of(run.given.data, run.spec.n_clusters, run.spec.uses_class_names)
    try:
        # Found again, since what it imports while it fits must come from its own folder.
        if run.found.packed is None:
            find_method(run.found.reference)
        return execute(job_of(run, resources), run.method, tasks)
    except BdbQuit:
        raise KeyboardInterrupt from None
    except (Exception, SystemExit) as error:
        return replace(failure(error), log=traceback.format_exc())
