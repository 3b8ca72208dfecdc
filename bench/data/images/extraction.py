"""Pass images or texts through backbones, doing only what the cache lacks."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

import numpy as np
from PIL import ImageOps
from tqdm import tqdm

from bench.data.backbones import Backbone
from bench.data.images.decoding import levels
from bench.data.images.feature_cache import FeatureCache
from bench.data.images.sources import Inputs, Texts
from bench.errors import InputError

BATCH_ROWS = {"cpu": 8, "cuda": 64}
TEXT_ROWS = 128
SAVE_SECONDS = 20
log = logging.getLogger(__name__)

Batches = Iterator[np.ndarray]


def with_levels(backbones: Mapping[str, Backbone], splits: Sequence[Inputs]) -> dict[str, Backbone]:
    """One black and one white for the deep images of all splits, unless a backbone's name states them."""
    values = np.concatenate([inputs.deep_values for inputs in splits])
    return {
        name: backbone.under(*levels(values)) if values.size and not backbone.levels else backbone
        for name, backbone in backbones.items()
    }


def extract(
    splits: Sequence[Inputs], backbones: Mapping[str, Backbone], device: str | None
) -> list[dict[str, np.ndarray]]:
    """For each split, each backbone's features."""
    for name, backbone in backbones.items():
        if any(isinstance(inputs, Texts) != (backbone.takes == "text") for inputs in splits):
            raise InputError(f"backbone {name} is for {backbone.takes}, which this input does not hold")
    caches = {name: FeatureCache(backbone) for name, backbone in backbones.items()}
    shown = [{name: inputs.under(own.levels) for name, own in backbones.items()} for inputs in splits]
    found = [{name: caches[name].matrix(inputs.keys) for name, inputs in each.items()} for each in shown]
    lacking = [name for name in caches if any(matrices[name] is None for matrices in found)]
    # A bad file or absent weights must not come to light hours in.
    for inputs, each in zip(splits, shown) if lacking else ():
        inputs.check(np.unique(np.concatenate([caches[name].missing(each[name].keys) for name in lacking])))
    encoders = {name: _encoder(backbones[name]) for name in lacking}
    for name, cache in caches.items():
        encoder = encoders.pop(name, None)
        for each, matrices in zip(shown, found):
            inputs = each[name]
            if matrices[name] is not None:
                log.info("%s: all %d rows are in the cache", name, len(inputs))
                continue
            rows = cache.missing(inputs.keys)
            place = "cpu" if encoder is None else _device(device)
            if encoder is None:
                batches = _pixels(inputs, rows, backbones[name].preprocessing["side"])
            elif isinstance(inputs, Texts):
                batches = _sentences(inputs, rows, encoder, place)
            else:
                batches = _encoded(inputs, rows, encoder[0], encoder[1], place, backbones[name].bfloat16)
            log.info("%s: extracting %d of %d rows on the %s", name, len(rows), len(inputs), _unit(place))
            _store(batches, inputs.keys[rows], cache, name)
            matrices[name] = cache.matrix(inputs.keys)
    return [{name: _whole(matrix, caches[name]) for name, matrix in each.items()} for each in found]


def _whole(matrix: np.ndarray | None, cache: FeatureCache) -> np.ndarray:
    if matrix is None:
        raise InputError(f"features vanished from {cache.folder} as they were made; repeat the command")
    return matrix


def _encoder(backbone: Backbone) -> Any:
    if backbone.library == "none":
        return None
    log.info("Loading %s; its weights are downloaded on first use", backbone.name)
    from bench.data.images.networks import load_encoder, load_sentence_encoder

    return load_sentence_encoder(backbone) if backbone.takes == "text" else load_encoder(backbone)


def _device(asked: str | None) -> str:
    import torch

    if asked == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was given, but torch finds no GPU")
    return "cuda" if asked != "cpu" and torch.cuda.is_available() else "cpu"


def _unit(device: str) -> str:
    return "GPU" if device == "cuda" else "CPU"


def _store(batches: Batches, keys: np.ndarray, cache: FeatureCache, name: str) -> None:
    """Save every few seconds, and on any stop."""
    held: list[np.ndarray] = []
    saved, last_save = 0, time.monotonic()

    def save() -> None:
        nonlocal saved, last_save
        if held:
            features = np.concatenate(held)
            held.clear()
            cache.add(keys[saved : saved + len(features)], features)
            saved, last_save = saved + len(features), time.monotonic()

    with tqdm(desc=name, total=len(keys), unit=" rows", disable=None, leave=False) as bar:
        try:
            with closing(batches):  # type: ignore[type-var]
                for batch in batches:
                    held.append(batch)
                    bar.update(len(batch))
                    if time.monotonic() - last_save > SAVE_SECONDS:
                        save()
                        if bar.disable:
                            log.info("%s: %d of %d", name, saved, len(keys))
        finally:
            save()


def _sentences(texts: Texts, rows: np.ndarray, model: Any, device: str) -> Batches:
    for start in range(0, len(rows), TEXT_ROWS):
        batch = [texts[row] for row in rows[start : start + TEXT_ROWS]]
        yield model.encode(batch, device=device, show_progress_bar=False)


def _pixels(images: Inputs, rows: np.ndarray, side: int) -> Batches:
    for row in rows:
        yield np.asarray(ImageOps.fit(images[row], (side, side))).transpose(2, 0, 1).reshape(1, -1)


def _encoded(
    images: Inputs, rows: np.ndarray, network: Any, transform: Any, device: str, bfloat16: bool
) -> Batches:
    """Threads decode the next batch while the network works on this one."""
    import torch

    from methods.context import exact_convolutions
    from methods.parts.products import multiplies_bfloat16

    if bfloat16 and not multiplies_bfloat16(device):
        log.warning("This %s has no bfloat16 products, so float32 would be faster", _unit(device))
    size, precision = BATCH_ROWS[device], torch.autocast(device, torch.bfloat16, enabled=bfloat16)
    with ThreadPoolExecutor() as pool:

        def begin(start: int) -> Iterator[torch.Tensor]:
            return pool.map(lambda row: transform(images[row]), rows[start : start + size])

        try:
            network.to(device)
            coming = begin(0)
            for start in range(0, len(rows), size):
                batch, coming = torch.stack(list(coming)), begin(start + size)
                with torch.inference_mode(), exact_convolutions(), precision:
                    output = network(batch.to(device, memory_format=torch.channels_last))
                # Captioning models give their tokens too.
                features = output[0] if isinstance(output, tuple) else output
                yield features.flatten(1).float().cpu().numpy()
        except torch.OutOfMemoryError as error:
            raise InputError(
                "the backbone does not fit the GPU; give --device cpu, or a smaller one"
            ) from error
        finally:
            # The runs need the GPU next.
            network.cpu()
            torch.cuda.empty_cache()
