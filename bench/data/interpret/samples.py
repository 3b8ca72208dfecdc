"""A single-cell file a sample: their cells in one set of entries, known by sample and barcode."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bench.data.part import Notes
from bench.data.read import Entry
from bench.errors import InputError


def stacked(files: Mapping[str, list[Entry]], notes: Notes) -> list[Entry]:
    """Nothing if the files measure different things, and so are a view each."""
    alike = {(one, other): _measure_alike(files[one], files[other]) for one, other in combinations(files, 2)}
    if not any(alike.values()):
        return []
    if not all(alike.values()):
        same, other = max(alike, key=lambda pair: alike[pair]), min(alike, key=lambda pair: alike[pair])
        raise InputError(
            f"{same[0]} and {same[1]} have the same features, as samples do, but {other[0]} and "
            f"{other[1]} have not; keep a file a sample, such as a .h5mu, or a file a modality"
        )
    by_name: dict[str, dict[str, Entry]] = {"obs": {}}
    for sample, entries in files.items():
        cells = next(entry.ids for entry in entries if entry.ids)
        obs = next((entry for entry in entries if entry.name == "obs"), None)
        obs = obs or Entry("obs", pd.DataFrame(index=cells), ids=cells, role="annotation")
        frame = obs.values.assign(**{"file" if "sample" in obs.values else "sample": sample})
        for entry in (*entries, replace(obs, values=frame)):
            by_name.setdefault(entry.name, {})[sample] = entry
    notes.findings.append(f"a file a sample, with cells known as SAMPLE:BARCODE: {', '.join(files)}")
    return [_stack(entries, notes) for entries in by_name.values()]


def _measure_alike(first: list[Entry], second: list[Entry]) -> bool:
    """Whether two views of one name share most of their features."""
    views = {each.name: each for each in second if each.role == "view"}
    return any(_are_alike(one, views[one.name]) for one in first if one.role == "view" and one.name in views)


def _are_alike(one: Entry, other: Entry) -> bool:
    own, theirs, cells = set(one.columns or ()), set(other.columns or ()), set(one.ids or ())
    if "0" in own:
        # AnnData's default names say nothing, but modalities would share most of their cells.
        return own == theirs and 2 * len(cells.intersection(other.ids or ())) < min(
            len(cells), other.shape[0]
        )
    return 2 * len(own & theirs) > max(len(own), len(theirs))


def _stack(samples: Mapping[str, Entry], notes: Notes) -> Entry:
    entries = list(samples.values())
    ids = [f"{sample}:{name}" for sample, entry in samples.items() for name in entry.ids or ()]
    first = replace(entries[0], ids=ids)
    if any(entry.values is None for entry in entries):
        return replace(first, values=None, role="left out")
    if isinstance(first.values, pd.DataFrame):
        return replace(first, values=pd.concat([entry.values for entry in entries]))
    blocks: list[Any] = [entry.values for entry in entries]
    if any(entry.columns != first.columns for entry in entries):
        places = [{name: at for at, name in enumerate(entry.columns or ())} for entry in entries]
        shared = [name for name in places[0] if all(name in own for own in places)]
        blocks = [block[:, [own[name] for name in shared]] for block, own in zip(blocks, places)]
        if lacking := len(set().union(*places)) - len(shared):
            notes.warn("", f"left out {lacking:,} columns of {first.name!r} that not every sample has")
        first = replace(first, columns=shared)
    if len({block.shape[1:] for block in blocks}) > 1 or 0 in blocks[0].shape:
        return replace(first, values=None, role="left out", reason="its columns differ between the samples")
    is_sparse = any(map(sparse.issparse, blocks))
    return replace(
        first,
        values=sparse.vstack(list(map(sparse.csr_array, blocks)), "csr")
        if is_sparse
        else np.concatenate(blocks),
    )
