"""A loaded data set: what the readers make and the runner consumes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bench.data.part import Role
from bench.files import fingerprint
from bench.store.record import Protocol, ViewFacts
from methods.naming import Naming
from methods.view import View, Views, row_chunks

if TYPE_CHECKING:
    import pandas as pd

    from bench.data.prepare.encoding import Encoding


@dataclass(frozen=True, eq=False)
class Split:
    views: Views
    """In the input's row order. Each carries exactly one `Scaling`, fitted on the training split."""
    labels: np.ndarray | None = None
    """Class numbers from 0, indexing `Dataset.class_names`; -1 for a row without a label."""
    ids: Sequence[str] | None = None
    """The user's ids or file names; without them a row is known by its number, from 0."""
    images: Sequence[Any] | None = None
    """The PIL images behind extracted features, opened on access."""
    naming: Naming | None = None
    present: np.ndarray | None = None
    """n x V booleans where some rows lack views; such rows read as zeros, scaled or not."""
    levels: Sequence[Mapping[int, np.ndarray]] = ()
    """Until they are encoded: for each view, the texts that its columns of text index."""
    annotations: "pd.DataFrame | None" = None
    """What describes the rows rather than measures them, a row for each. No method sees it."""
    texts: "pd.DataFrame | None" = None
    """The columns of text that became features, as they were typed."""

    def __len__(self) -> int:
        return len(self.views[0] if self.images is None else self.images)

    @property
    def complete(self) -> np.ndarray:
        """Which rows have all views."""
        return np.ones(len(self), bool) if self.present is None else np.all(self.present, axis=1)

    def has(self, position: int) -> np.ndarray:
        """Which rows have this view."""
        return np.ones(len(self), bool) if self.present is None else self.present[:, position]

    def rows_of(self, position: int) -> View:
        """A view without the rows that lack it."""
        view = self.views[position]
        return view if self.present is None else view.take(np.flatnonzero(self.present[:, position]))

    def without(self, present: np.ndarray) -> "Split":
        """With the rows of each view erased where `present`, n x V, is false."""
        present = present if self.present is None else present & self.present
        views = [view if has.all() else view.erased(has) for view, has in zip(self.views, present.T)]
        return replace(self, views=views, present=None if present.all() else present)


@dataclass(frozen=True, eq=False)
class Dataset:
    """What `bench.load` returns: views whose rows line up, with any labels, ids and annotations.

    Examples:
        >>> import bench
        >>> data = bench.load("digits_pairs")
        >>> data.views["view1"].shape
        (600, 64)
    """

    name: str
    train: Split
    """The rows to fit."""
    view_facts: Sequence[ViewFacts]
    test: Split | None = None
    """Held-out rows to score instead of the fitted ones."""
    split: str | None = None
    """The split that was chosen alone, if one was."""
    class_names: Sequence[str] = ()
    n_clusters: int | None = None
    """A card's k for data without labels."""
    source: str = ""
    note: str = ""
    """What must be said beside any result, such as that the set is a rebuild."""
    warnings: Sequence[str] = ()
    """What may spoil a result. They hold no ids or values, as they are shared with it."""
    examples: Mapping[str, str] = field(default_factory=dict)
    """The ids or values that a warning is about."""
    roles: Sequence[Role] = ()
    """What became of each file, array and column."""
    findings: Sequence[str] = ()
    """How the files were understood."""
    prompts_digest: str = ""
    """Of the user's own prompts, which are part of the data."""
    empty_cells: Mapping[str, int] = field(default_factory=dict)
    """How many are filled, by view. They are stored as NaN, and a view's `Scaling` holds the medians."""
    encodings: Mapping[str, "Encoding"] = field(default_factory=dict)
    """By view, where text became features."""
    units: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By view and column, where the cells state one."""
    rules: Sequence[str] = ()
    """Each view's scaling as it was asked for, which may be "auto"."""
    batch: str | None = None
    """The annotation whose effect is taken out of the views."""
    layer: str | None = None
    """Of an AnnData, if another than X was read."""
    derivation: Mapping[str, np.ndarray] = field(default_factory=dict)
    """What LSI and the batch correction fitted, as named arrays."""

    def __repr__(self) -> str:
        rows = f"{len(self.train):,} rows" + (
            "" if self.test is None else f" and {len(self.test):,} to score"
        )
        views = ", ".join(f"{facts.name} ({facts.width:,})" for facts in self.view_facts)
        labels = f"{len(self.class_names)} classes" if self.class_names else "no labels"
        return f"<Dataset {self.name!r}: {rows}; views {views}; {labels}>"

    @property
    def views(self) -> dict[str, View]:
        """The scaled views of the rows to fit, by name. `numpy.asarray` makes an array of one."""
        return {view.name: view for view in self.train.views}

    @property
    def protocol(self) -> Protocol:
        return "transductive" if self.test is None else "held-out"

    @property
    def scored(self) -> Split:
        return self.train if self.test is None else self.test

    @property
    def splits(self) -> list[Split]:
        return [self.train] if self.test is None else [self.train, self.test]

    def with_splits(self, splits: Sequence[Split]) -> "Dataset":
        return replace(self, train=splits[0], test=splits[1] if len(splits) > 1 else None)

    def with_warnings(self, warnings: Mapping[str, str]) -> "Dataset":
        """`warnings` maps each to its examples."""
        return replace(
            self,
            warnings=list(dict.fromkeys([*self.warnings, *warnings])),
            examples={**self.examples, **warnings},
        )

    def summary(self) -> "pd.DataFrame":
        """One row a view: the rows that have it, its columns, kind, stored type and scaling."""
        import pandas as pd

        return pd.DataFrame(
            {
                "view": view.name,
                "rows": len(self.train.rows_of(position)),
                **({} if self.test is None else {"test_rows": len(self.test)}),
                "columns": view.measured.width,
                "kind": _kind(view.measured),
                "stored_as": str(view.measured.stored.dtype),
                "scaling": facts.scaling,
            }
            for position, (view, facts) in enumerate(zip(self.train.views, self.view_facts))
        ).set_index("view")

    @cached_property
    def digest(self) -> str:
        """A hash of the unscaled views, labels, ids and batches. Neither name nor path is in it."""
        content = [
            {
                "views": [view_digest(view.measured) for view in split.views],
                "labels": None if split.labels is None else split.labels.tolist(),
                "ids": None if split.ids is None else list(split.ids),
                **({} if split.present is None else {"present": split.present.tolist()}),
            }
            for split in self.splits
        ]
        prompts = [self.prompts_digest] if self.prompts_digest else []
        encoded = [encoding.names for encoding in self.encodings.values()]
        notes = [split.annotations for split in self.splits if self.batch]
        batches = [list(map(str, frame[self.batch])) for frame in notes if frame is not None]
        return fingerprint([content, list(self.class_names), *prompts, *encoded, *batches])


def _kind(view: View) -> str:
    if view.image_shape:
        return "images " + "x".join(map(str, view.image_shape))
    return "dense" if isinstance(view.stored, np.ndarray) else "sparse"


def view_digest(view: View) -> str:
    """A hash of a view's name and stored rows, read a chunk at a time."""
    digest = hashlib.sha256(f"{view.name} {view.shape} {view.image_shape} {view.stored.dtype}".encode())
    for rows in row_chunks([view]):
        block = view.stored[rows if view.order is None else view.order[rows]]
        if isinstance(block, np.ndarray):
            digest.update(np.ascontiguousarray(block).data)
        else:
            block.sort_indices()
            for part in (block.data, block.indices.astype(np.int64), block.indptr.astype(np.int64)):
                digest.update(part.data)
    return digest.hexdigest()
