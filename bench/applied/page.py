"""`cluster`'s page: one file that needs no network."""

import base64
import io
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.applied.associations import EFFECTS, descriptions, followed
from bench.applied.explanation import Explanation
from bench.data.dataset import Split
from bench.store.sharing import without_paths

if TYPE_CHECKING:
    from bench.applied.clustering import Clusters

MAPPED_ROWS = 20_000
MARKERS = 8
THUMBNAIL_SIDE = 96


def page(found: "Clusters", explanation: Explanation, points: np.ndarray) -> str:
    described, split, table = descriptions(found.data), found.data.train, found.table
    rows = np.random.default_rng(0).permutation(len(table))[:MAPPED_ROWS]
    groupings = table.drop(columns=["id", "confidence"])
    # A cluster has the colour of its number, also where a lower number is unused.
    own = groupings.apply(lambda each: pd.Categorical(each, range(each.max() + 1))).join(table["confidence"])
    strong = [name for name in followed(found.associations)["annotation"] if name in described]
    categories = described[strong].select_dtypes("category").iloc[:, :3]
    environment = Environment(
        loader=PackageLoader("bench.applied"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(
        found=found,
        warnings=map(without_paths, found.warnings),
        explanation=explanation,
        markers=lambda explained, cluster: _markers(explained.effects.loc[cluster]),
        makeup=lambda cluster: _commonest(categories[found.labels == cluster]),
        example=lambda row: _example(split, row),
        views=_views(found),
        effects=EFFECTS,
        mapped=len(rows),
        drawn={
            "ids": table["id"].iloc[rows].tolist(),
            "points": points[rows].tolist(),
            "colourings": [
                _colouring(*each) for frame in (own, described) for each in frame.iloc[rows].items()
            ],
            "survival": [
                [
                    [cluster, *map(np.ndarray.tolist, curve)]
                    for cluster, curve in each.curves(found.labels).items()
                ]
                for each in found.survival
            ],
        },
    )


def _markers(effects: pd.Series) -> pd.Series:
    """The strongest, with room for each view's first, so that one view cannot take every place."""
    strongest = effects[effects != 0].sort_values(key=abs, ascending=False, kind="stable")
    firsts = (strongest.groupby(level="view").cumcount() < 2) & (strongest.abs() >= 0.5)
    return strongest.iloc[np.sort(np.argsort(~firsts.to_numpy(), kind="stable")[:MARKERS])]


def _commonest(categories: pd.DataFrame) -> list[tuple[str, str, float]]:
    shares = {
        name: values.value_counts(normalize=True) for name, values in categories.items() if values.count()
    }
    return [(name, each.index[0], each.iloc[0]) for name, each in shares.items()]


def _views(found: "Clusters") -> pd.DataFrame:
    """A view's share is the method's own figure, or else its part of the variance between clusters."""
    centres, explanation = found.model.fitted.centres, found.explanation
    assert centres is not None
    between = pd.Series(
        {
            name: counts @ np.square(means - np.average(means, 0, counts)).sum(axis=1) / (scatter.sum() or 1)
            for name, means, counts, scatter in zip(
                found.data.views, centres.means, centres.counts, centres.scatters
            )
        }
    )
    return found.data.summary().assign(
        share=pd.Series(found.fit.clustering.details.get("view_reliance", between / (between.sum() or 1))),
        support=np.nansum(explanation.support.T * centres.counts[:, explanation.sizes.index], axis=1)
        / centres.counts.sum(axis=1),
    )


def _colouring(name: str, values: pd.Series) -> dict[str, Any]:
    if values.dtype == "category":
        return {"name": name, "levels": values.cat.categories.tolist(), "values": values.cat.codes.tolist()}
    return {"name": name, "values": [None if np.isnan(value) else float(f"{value:.4g}") for value in values]}


def _example(split: Split, row: int) -> dict[str, str]:
    """A typical row's id, text and thumbnail, as far as it has them."""
    from PIL import Image, ImageOps

    texts = [] if split.texts is None else split.texts.iloc[row].dropna().astype(str)
    image = None if split.images is None else split.images[row]
    if image is None and (view := next((each for each in split.views if each.image_shape), None)):
        pixels = view[row : row + 1].reshape(view.image_shape or ()).transpose(1, 2, 0)
        pixels = pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]
        image = Image.fromarray(((pixels - pixels.min()) * (255 / (np.ptp(pixels) or 1))).astype(np.uint8))
    stream = io.BytesIO()
    if image is not None:
        ImageOps.fit(image.convert("RGB"), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)).save(stream, "JPEG")
    return {
        "id": split.ids[row] if split.ids else f"row {row}",
        "text": " · ".join(filter(None, map(str.strip, texts))),
        "image": base64.b64encode(stream.getvalue()).decode(),
    }
