"""`cluster`'s page: one file that needs no network."""

import base64
import io
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image, ImageOps

from bench.applied.associations import EFFECTS, descriptions, followed
from bench.applied.explanation import Explanation
from bench.data.dataset import Split
from bench.store.sharing import without_paths

if TYPE_CHECKING:
    from bench.applied.clustering import Clusters

MAPPED_ROWS = 20_000
THUMBNAIL_SIDE = 96


def page(found: "Clusters", explanation: Explanation, points: np.ndarray) -> str:
    described, split, table = descriptions(found.data), found.data.train, found.table
    rows = np.random.default_rng(0).permutation(len(table))[:MAPPED_ROWS]
    groupings = table.drop(columns=["id", "confidence"])
    # A cluster has the colour of its number, also where a lower number is unused.
    own = groupings.apply(lambda each: pd.Categorical(each, range(each.max() + 1)))
    coloured = pd.concat([own, table["confidence"], described], axis=1)
    strong = [name for name in followed(found.associations)["annotation"] if name in described]
    categories = described[strong].select_dtypes("category").iloc[:, :3]
    environment = Environment(
        loader=PackageLoader("bench.applied"), autoescape=True, undefined=StrictUndefined
    )
    return environment.get_template("page.html").render(
        found=found,
        warnings=map(without_paths, found.warnings),
        explanation=explanation,
        makeup=lambda cluster: _commonest(categories[found.labels == cluster]),
        example=lambda row: _example(split, row),
        views=_views(found),
        effects=EFFECTS,
        mapped=len(rows),
        drawn={
            "ids": table["id"].iloc[rows].tolist(),
            "points": points[rows].tolist(),
            "colourings": [_colouring(*each) for each in coloured.iloc[rows].items()],
            "survival": [each.curves(found.labels) for each in found.survival],
        },
    )


def _commonest(categories: pd.DataFrame) -> list[tuple[str, str, float]]:
    shares = {
        name: values.value_counts(normalize=True) for name, values in categories.items() if values.count()
    }
    return [(name, each.index[0], each.iloc[0]) for name, each in shares.items()]


def _views(found: "Clusters") -> pd.DataFrame:
    """A view's share is the method's own figure, or else its part of the support."""
    support, sizes = found.explanation.support, found.explanation.sizes
    support = support.mul(sizes, axis=0).sum() / support.notna().mul(sizes, axis=0).sum()
    shares = found.fit.clustering.details.get("view_reliance", support / (support.sum() or 1))
    return found.data.summary().assign(share=pd.Series(shares), support=support)


def _colouring(name: str, values: pd.Series) -> dict[str, Any]:
    if values.dtype == "category":
        return {"name": name, "levels": values.cat.categories.tolist(), "values": values.cat.codes.tolist()}
    return {"name": name, "values": [None if np.isnan(value) else float(f"{value:.4g}") for value in values]}


def _example(split: Split, row: int) -> dict[str, str]:
    """A typical row's id, text and thumbnail, as far as it has them."""
    texts = [] if split.texts is None else split.texts.iloc[row].dropna().astype(str).str.strip()
    stream = io.BytesIO()
    if (image := _image(split, row)) is not None:
        ImageOps.fit(image.convert("RGB"), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)).save(stream, "JPEG")
    return {
        "id": split.ids[row] if split.ids else f"row {row}",
        "text": " · ".join(filter(None, texts)),
        "image": base64.b64encode(stream.getvalue()).decode(),
    }


def _image(split: Split, row: int) -> Image.Image | None:
    if split.images is not None:
        return split.images[row]
    for view in split.views:
        if view.image_shape:
            pixels = view[row : row + 1].reshape(view.image_shape)
            pixels = ((pixels - pixels.min()) * (255 / (np.ptp(pixels) or 1))).astype(np.uint8)
            return Image.fromarray(np.dstack(pixels) if len(pixels) == 3 else pixels[0])
    return None
