"""Extracted features, kept by the content of the image and the pins of the backbone.

Format 1, under `features-1/BACKBONE_KEY/` of the cache:

    backbone.json     the pins behind the key
    TIME-RANDOM.npz   `keys` (images' hashes, S32) and `features` (float32, a row for each)
    joined/HASH.npy   a large set's rows in order, to map into memory; made again from the above if absent

Files appear whole and never change, so processes and machines can share the folder without a lock.
"""

import hashlib
import json
import logging
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.data.backbones import Backbone
from bench.data.formats import decoding
from bench.data.read.numpy_files import open_npy
from bench.errors import InputError
from bench.files import atomic
from bench.locations import cache_dir

MAP_FROM_BYTES = 2**28
log = logging.getLogger(__name__)


class FeatureCache:
    def __init__(self, backbone: Backbone) -> None:
        self.backbone, self.folder = backbone, cache_dir() / "features-1" / backbone.key

    def add(self, keys: np.ndarray, features: np.ndarray) -> None:
        if not (about := self.folder / "backbone.json").exists():
            with atomic(about) as stream:
                stream.write(json.dumps(self.backbone.pins, indent=2).encode())
        with atomic(self.folder / f"{time.time_ns():020}-{uuid.uuid4().hex[:8]}.npz") as stream:
            np.savez(stream, keys=keys, features=features.astype(np.float32))

    def missing(self, keys: np.ndarray) -> np.ndarray:
        """The first row of each image that has no features yet."""
        absent = set(keys.tolist())
        for shard in self._shards():
            if (stored := _read(shard, "keys")) is not None:
                absent.difference_update(stored.tolist())
        firsts = np.sort(np.unique(keys, return_index=True)[1])
        return firsts[[key in absent for key in keys[firsts].tolist()]]

    def matrix(self, keys: np.ndarray) -> np.ndarray | None:
        """A row for each key, or None if one is lacking."""
        joined = self.folder / "joined" / f"{hashlib.sha256(keys.tobytes()).hexdigest()[:32]}.npy"
        if joined.is_file():
            try:
                return open_npy(joined)
            except InputError:
                joined.unlink()
        matrix, filled = None, 0
        for rows, features in self._parts(keys):
            if matrix is None:
                matrix = np.empty((len(keys), features.shape[1]), np.float32)
            matrix[rows] = features
            filled += len(rows)
        if matrix is None or filled < len(keys):
            return None
        if matrix.nbytes < MAP_FROM_BYTES:
            return matrix
        with atomic(joined) as stream:
            np.save(stream, matrix)
        return open_npy(joined)

    def _parts(self, keys: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
        """Rows and their features. The oldest copy stands, so a data set's digest never moves."""
        wanted: dict[bytes, list[int]] = {}
        for row, key in enumerate(keys.tolist()):
            wanted.setdefault(key, []).append(row)
        for shard in self._shards():
            if not wanted or (stored := _read(shard, "keys")) is None:
                continue
            places = {key: place for place, key in enumerate(stored.tolist()) if key in wanted}
            if places and (features := _read(shard, "features")) is not None:
                pairs = [(row, place) for key, place in places.items() for row in wanted.pop(key)]
                yield [row for row, _ in pairs], features[[place for _, place in pairs]]

    def _shards(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.npz"))


def _read(shard: Path, name: str) -> np.ndarray | None:
    """A damaged file is dropped, so that its images are extracted again."""
    try:
        stream = shard.open("rb")
    except FileNotFoundError:
        return None
    try:
        with stream, decoding(shard, "cached features"), np.load(stream) as arrays:
            return arrays[name]
    except InputError as error:
        log.warning("%s; dropping it", error)
        shard.unlink(missing_ok=True)
        return None
