"""Three classical methods for absent views, as the iMML library implements them in Python."""

from pydantic import Field

from methods.base import Declined, Info, Task
from methods.parts.list_adapter import OnListOfViews


class _FromImml(OnListOfViews):
    extra = "imml"

    def check(self, task: Task) -> None:
        super().check(task)
        if task.n_clusters < 2:
            raise Declined("needs at least 2 clusters")
        for view, count in zip(task.views, task.present.sum(axis=0)):
            if count <= task.n_clusters:
                raise Declined(f"needs more rows than clusters in every view; {view.name} has {count}")


class Nemo(_FromImml):
    """Spectral clustering of neighbour graphs, averaged for each two rows over the views that both have."""

    info = Info(
        name="nemo",
        source="Rappoport and Shamir, Bioinformatics 2019",
        min_views=2,
        cost="cubic",
        takes_absent_views=True,
        departures=("iMML's Python port of the authors' R code, told the number of clusters.",),
    )
    estimator = "imml.cluster:NEMO"
    search_space = {"num_neighbors_ratio": (6, 12, 24)}

    num_neighbors_ratio: int = Field(
        default=6, ge=1, description="A row's neighbours in a view number that view's rows over this."
    )

    def memory_needed(self, task: Task) -> int:
        return 8 * 10 * task.n_samples**2


class Eeimvc(_FromImml):
    """Each view's spectral embedding is completed and rotated towards a consensus, which k-means reads."""

    info = Info(
        name="eeimvc",
        source="Liu et al., TPAMI 2021",
        min_views=2,
        cost="quadratic",
        takes_absent_views=True,
        departures=(
            "iMML's Python port of the authors' MATLAB code, with a linear kernel and one start of k-means.",
        ),
    )
    estimator = "imml.cluster:EEIMVC"
    search_space = {"lambda_reg": (0.125, 1.0, 8.0)}

    lambda_reg: float = Field(default=1.0, ge=0, description="Pull towards the mean kernel's embedding.")

    def memory_needed(self, task: Task) -> int:
        return 8 * (2 * len(task.views) + 2) * task.n_samples**2


class Daimc(_FromImml):
    """Semi-nonnegative factorisations of the views that share one factor, which k-means reads."""

    info = Info(
        name="daimc",
        source="Hu and Chen, IJCAI 2018",
        min_views=2,
        cost="quadratic",
        takes_absent_views=True,
        departures=(
            "iMML's Python port of a survey's MATLAB code. Its start is the same for every seed, which "
            "moves only the one start of the last k-means.",
        ),
    )
    estimator = "imml.cluster:DAIMC"
    search_space = {"alpha": (0.1, 1.0, 10.0), "beta": (0.1, 1.0, 10.0)}

    alpha: float = Field(default=1.0, gt=0, description="Weight of the alignment of the views' bases.")
    beta: float = Field(default=1.0, gt=0, description="Weight of that alignment's sparsity.")

    def memory_needed(self, task: Task) -> int:
        return (8 + len(task.views)) * task.n_samples**2 + 8 * 3 * max(task.widths) ** 2
