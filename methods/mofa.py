"""MOFA+, through its own library, and then k-means."""

import io
from contextlib import redirect_stdout

import numpy as np
from pydantic import Field

from methods.base import Clustering, Context, Declined, Info, Task
from methods.parts.centres import kmeans
from methods.parts.extras import FromLibrary

USUAL_FACTORS = 10


class MOFA(FromLibrary):
    """k-means on the factors of a Bayesian factor model, in which each factor may skip some views."""

    info = Info(
        name="mofa",
        source="Argelaguet et al., Genome Biology 2020, through mofapy2",
        takes_absent_views=True,
        departures=(
            "MOFA+ gives factors, not clusters: k-means reads them.",
            "Every view has a Gaussian likelihood, as views arrive scaled. Constant columns are left out.",
            "There are at least as many factors as clusters, where the library's default is 10.",
        ),
    )
    libraries = ("mofapy2.run.entry_point",)
    extra = "omics-methods"
    quick = {"epochs": 20}
    search_space = {"factors": [5, 10, 20, 40]}

    factors: int | None = Field(
        default=None, ge=1, examples=[2], description="Latent factors; by default 10, or k if that is more."
    )
    epochs: int = Field(default=1000, ge=1, description="The most rounds of variational updates.")

    def memory_needed(self, task: Task) -> int:
        return 8 * 4 * task.n_samples * sum(task.widths)

    def fit(self, task: Task, context: Context) -> Clustering:
        from mofapy2.run.entry_point import entry_point

        arrays = _varying_columns(task)
        if not arrays:
            raise Declined("needs a column that varies")
        wanted = self.factors or max(USUAL_FACTORS, task.n_clusters)
        count = min(wanted, task.n_samples - 1, sum(array.shape[1] for array in arrays))
        state = np.random.get_state()
        try:
            # The library takes log(0) of weights that are surely off, and mends the result afterwards.
            with redirect_stdout(io.StringIO()), np.errstate(divide="ignore", invalid="ignore"):
                model = entry_point()
                model.set_data_matrix([[array] for array in arrays], ["gaussian"] * len(arrays))
                model.set_model_options(factors=count)
                model.set_train_options(iter=self.epochs + 1, seed=context.seed, quiet=True)
                model.build()
                # The wrapper would turn Ctrl-C into an exit that reports success.
                entry_point.run.__wrapped__(model)
        finally:
            # The library reseeds NumPy's global generator.
            np.random.set_state(state)
        factors = model.model.nodes["Z"].getExpectation()
        return Clustering(kmeans(factors, task.n_clusters, context.seed)[0], embedding=factors)


def _varying_columns(task: Task) -> list[np.ndarray]:
    """The views that have any, with NaN in absent rows."""
    arrays = []
    for view, has in zip(task.views, task.present.T):
        array = np.asarray(view, np.float64)
        if (varies := (array[has] != array[has][:1]).any(axis=0)).any():
            arrays.append(np.where(has[:, None], array[:, varies], np.nan))
    return arrays
