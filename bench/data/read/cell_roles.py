"""Which arrays of a single-cell file measure the cells, and which only describe them."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from bench.data.read import Entry


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z])({pattern})s?(?![a-z])")


TAGS = _words(r"hash(tag|ing)?|hto|cmo|multiplexing|multi_?seq|sample_?tag|crispr|guide|s?grna")
BOOKKEEPING = _words(
    r"spatial|position|coord(inate)?|location|centroid|xyz?|covariate|batch|donor|design|qc|meta(data)?|label"
    r"|sample|one_?hot"
)
PLOTS = re.compile(r"(?i)umap|tsne|draw_graph")
REDUCTIONS = _words(r"pca?|ica|svd|lsi|nmf|diffmap|phate|harmony|scanorama|scvi|scanvi|totalvi|mofa|latent")
PROTEINS = _words(r"prot(ein)?|adt|antibod(y|ie)")
PEAKS = _words(r"(sc|sn)?atac|peak|chromatin|accessibility|tile")
INTERVAL = re.compile(r"[\w.]+[:_-]\d{3,}[_-]\d{3,}")
OUR_EMBEDDING = "X_multiview"
MOST_POSITION_COLUMNS = 3
MOST_ANNOTATION_COLUMNS = 50
FEWEST_PEAKS = 100
FEWEST_UNNAMED_PEAKS = 1000


def by_feature_type(whole: Entry, types: pd.Series | None) -> list[Entry]:
    """A view for each type. The whole matrix stays for `--views` to name."""
    kinds = np.array([] if types is None else types.astype(str).tolist())
    if len(set(kinds)) < 2:
        return [measurement(whole)]
    entries = []
    for kind in dict.fromkeys(kinds.tolist()):
        chosen = np.flatnonzero(kinds == kind)
        columns = whole.columns and [whole.columns[at] for at in chosen]
        name = kind if whole.name == "X" else f"{whole.name}.{kind}"
        own = measurement(replace(whole, name=name, values=whole.values[:, chosen], columns=columns))
        entries.append(replace(own, scaling="clr") if PROTEINS.search(kind) and _highest_count(own) else own)
    return [*entries, replace(whole, role="left out", reason="split by its feature types")]


def measurement(entry: Entry) -> Entry:
    """Of a modality or a feature type: a view, unless it only tags each cell's sample."""
    if TAGS.search(entry.name) or all(map(TAGS.match, entry.columns or [""])):
        return _annotation(entry)
    if entry.values.ndim != 2 or entry.shape[1] < FEWEST_PEAKS or not (highest := _highest_count(entry)):
        return entry
    are_peaks = (
        PEAKS.search(entry.name)
        or all(map(INTERVAL.fullmatch, (entry.columns or [""])[:FEWEST_PEAKS]))
        or (highest == 1 and entry.shape[1] >= FEWEST_UNNAMED_PEAKS)
    )
    return replace(entry, scaling="lsi") if are_peaks else entry


def of_obsm(entry: Entry, has_source: bool, may_measure: bool = True) -> Entry:
    """Without the matrix that they were made from, embeddings such as X_pca are the views."""
    name = entry.name.rpartition(":")[2]
    if isinstance(entry.values, pd.DataFrame):
        return replace(entry, values=entry.values.add_prefix(f"{entry.name}:"), role="annotation")
    if not entry.is_array:
        return replace(entry, values=None, role="left out", reason="no plain array")
    # Scanpy and its kin begin the name of what they compute with X_, and scvi-tools its notes with _.
    computed = name.startswith(("X_", "_")) and not (PROTEINS.search(name) or _highest_count(entry))
    if TAGS.search(name) or (BOOKKEEPING.search(name) and not REDUCTIONS.search(name)) or entry.is_text:
        return _annotation(entry)
    if PLOTS.search(name) or name == OUR_EMBEDDING or (has_source and (computed or REDUCTIONS.search(name))):
        return replace(entry, role="left out", reason="derived from the measurements")
    narrow = np.prod(entry.shape[1:]) <= MOST_POSITION_COLUMNS and not PROTEINS.search(name)
    return _annotation(entry) if not may_measure or (has_source and narrow) else measurement(entry)


def _annotation(entry: Entry) -> Entry:
    if np.prod(entry.shape[1:]) > MOST_ANNOTATION_COLUMNS:
        return replace(entry, role="left out", reason="it describes the cells, in too many columns to test")
    return replace(entry, role="annotation")


def _highest_count(entry: Entry) -> float:
    """Among the first rows; 0 unless they hold counts."""
    head = entry.values[:200]
    values = head.data if sparse.issparse(head) else head
    if values.dtype.kind not in "biuf" or not values.size or values.min() < 0 or np.any(values % 1):
        return 0
    return float(values.max())
