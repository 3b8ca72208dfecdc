"""Records made by hand, so that tests of tables run no method."""

import numpy as np

from bench.files import fingerprint
from bench.report.selection import Selection
from bench.store.folder import Store
from bench.store.record import DataFacts, Record, Snapshot
from methods.catalogue import catalogue

HOSTILE = ["a_b & 50% <script>", "=1+1"]


def record(method="one", dataset="toy", seed=0, **fields):
    plain = {
        "revision": str(catalogue()[method].info.revision) if method in catalogue() else "1",
        "settings": fields.get("overrides", {}),
        "effort": "full",
        "data_digest": fingerprint([dataset, fields.get("views")]),
        "scaling": ["standard", "standard"],
        "protocol": "transductive",
        "n_clusters": 3,
        "method_reference": method,
        "views": ["left", "right"],
        "n_samples": 60,
        "n_fitted": 60,
        "n_views": 2,
        "k_source": "labels",
        "status": "ok",
        "finished_at": 1.0,
    }
    if fields.get("status", "ok") == "ok":
        plain |= {"acc": 0.5, "nmi": 0.4, "ari": 0.3, "silhouette": 0.1, "neighbour_agreement": 0.6}
        plain |= {"fit_seconds": 2.0, "fit_cpu_seconds": 1.9, "peak_memory_mb": 400.0}
        plain |= {"hardware": "Some CPU", "device": "cpu", "threads": 1, "start_method": "forkserver"}
    return Record(method=method, dataset=dataset, seed=seed, **(plain | fields))


def seeds(method, scores, dataset="toy", **fields):
    return [record(method, dataset, seed, acc=score, **fields) for seed, score in enumerate(scores)]


def own(dataset="toy", name="ours", **fields):
    """A run of a user's method, whose file is not at hand."""
    where = {"method_file": f"/gone/{name}.py", "method_reference": f"/gone/{name}.py:{name.title()}"}
    return record(name, dataset, **where, **fields)


def large_grid(n_methods=28, n_datasets=17, n_seeds=5):
    rng = np.random.default_rng(0)
    return [
        record(
            f"method_number_{m}",
            f"data_set_{d}",
            seed,
            acc=0.3 + m / 70 + rng.normal(0, 0.03),
            fit_seconds=1.3**m * rng.uniform(0.9, 1.1),
        )
        for m in range(n_methods)
        for d in range(n_datasets)
        for seed in range(n_seeds)
    ]


def folder(path, records):
    store = Store.create(path)
    (store.folder / "runs").mkdir(exist_ok=True)
    for item in records:  # Store.put would wait for the disk each time.
        (store.folder / "runs" / f"{item.id}.json").write_text(item.model_dump_json(), encoding="utf-8")
    return path


def document(path, tables, options=""):
    opening = f"\\documentclass[{options}]" + r"{article}\usepackage{booktabs}\begin{document}"
    path.write_text(opening + tables + r"\end{document}", encoding="utf-8")
    return path


def selection(runs, **fields):
    return Selection(list(runs), **fields)


def snapshots(*scores, stage="train"):
    """From (ACC, neighbour agreement), at epochs 10, 20 and so on."""
    return [
        Snapshot(stage=stage, epoch=10 * number, acc=acc, nmi=acc / 2, neighbour_agreement=agreement)
        for number, (acc, agreement) in enumerate(scores, 1)
    ]


def words(text):
    return " ".join(text.split())


LABELS = np.arange(60) % 3


def with_arrays(path, runs, labelled=True):
    """A folder as `run` leaves it, with the arrays of its first run."""
    store, rng = Store(folder(path, runs)), np.random.default_rng(0)
    points = (np.eye(3)[LABELS] + rng.normal(0, 0.1, (60, 3))).astype(np.float16)
    data = {"sample_rows": np.arange(60), "preview": points}
    facts = DataFacts(name=runs[0].dataset, source=HOSTILE[0], views=[], class_names=[*HOSTILE, r"$\x$"])
    store.put_data(runs[0].data_key, facts, data | ({"labels": LABELS} if labelled else {}))
    arrays = {
        "assignments": (LABELS + 1) % 3,
        "embedding": points,
        "embedding_rows": np.arange(60),
        "curve/train/loss": np.array([[0, 2.0], [1, 1.0]]),
        "picture/generated": np.zeros((2, 1, 8, 8), np.float16),
    }
    store.put(runs[0], arrays)
    return path
