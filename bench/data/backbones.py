"""The networks that turn images or texts into views: each an architecture, its weights and its preprocessing.

Naming one of `NAMED` imports no torch, so cached features load without it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from bench.data.names import find_name
from bench.errors import InputError, unknown
from bench.files import checksum, fingerprint

DEFAULT_BACKBONES = ("dinov2_small", "clipvitB32")
BFLOAT16 = "@bfloat16"
NUMBER = r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
WITH_LEVELS = re.compile(rf"(.+)@({NUMBER}):({NUMBER})")
GIANT = "facebook/dinov2-giant@611a9d42f2335e0f921f1e313ad3c1b7178d206d"
MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
# Copies of one checkpoint share a folder of the feature cache.
CACHED_AS = {GIANT: "timm/vit_giant_patch14_dinov2.lvd142m@main"}
WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pth")
TIMM_PREPROCESSING = ("input_size", "interpolation", "crop_pct", "crop_mode", "mean", "std")
CLIP_PREPROCESSING = ("interpolation", "resize_mode", "mean", "std")


@dataclass(frozen=True, eq=False)
class Backbone:
    library: Literal["timm", "open_clip", "sentence_transformers", "none"]
    architecture: str
    weights: str
    """The library's tag, a hub's `OWNER/REPOSITORY@REVISION`, or the hash of a folder."""
    preprocessing: Mapping[str, Any] = field(default_factory=dict)
    name: str = ""
    """What `resolve` finds it by again."""
    folder: Path | None = None
    title: str = ""
    width: int | None = None
    bfloat16: bool = False
    levels: tuple[float, float] | None = None
    """Black and white of images deeper than 8 bits. They enter such an image's key, not the backbone's."""

    def under(self, black: float, white: float) -> "Backbone":
        """The levels are in the name, so that a stored model reads new images with them."""
        if not black < white:
            raise InputError(f"{self.name}: black, {black:g}, must lie below white, {white:g}")
        shown = ":".join(str(float(level)).removesuffix(".0") for level in (black, white))
        return replace(self, name=f"{self.name}@{shown}", levels=(black, white))

    @property
    def takes(self) -> Literal["images", "text"]:
        return "text" if self.library == "sentence_transformers" else "images"

    @property
    def pins(self) -> dict[str, Any]:
        """All that decides an image's features."""
        pins = {key: getattr(self, key) for key in ("library", "architecture", "weights", "preprocessing")}
        return pins | {"precision": "bfloat16"} if self.bfloat16 else pins

    @property
    def view_name(self) -> str:
        """It is part of the data's identity, so spelling and paths stay out of it."""
        name = self.folder.name if self.folder else self.model_name
        return name + BFLOAT16 if self.bfloat16 else name

    @property
    def model_name(self) -> str:
        return (self.name.rpartition("@")[0] if self.levels else self.name).removesuffix(BFLOAT16)

    @property
    def key(self) -> str:
        return fingerprint(self.pins | {"weights": CACHED_AS.get(self.weights, self.weights)})


def _cropped(share: float) -> dict[str, Any]:
    return {
        "input_size": (3, 224, 224),
        "interpolation": "bicubic",
        "crop_pct": share,
        "crop_mode": "center",
        "mean": (0.485, 0.456, 0.406),
        "std": (0.229, 0.224, 0.225),
    }


def _dinov2(size: str, weights: str, width: int) -> Backbone:
    # The publisher's 224 of 256 pixels, not the 518 that timm would use.
    title = f"DINOv2 ViT-{'g' if size == 'giant' else size[0].upper()}/14"
    return Backbone("timm", f"vit_{size}_patch14_dinov2", weights, _cropped(0.875), title=title, width=width)


def _resnet(depth: int, revision: str, width: int) -> Backbone:
    weights, title = f"timm/resnet{depth}.a1_in1k@{revision}", f"ResNet-{depth}, trained on ImageNet's labels"
    return Backbone("timm", f"resnet{depth}", weights, _cropped(0.95), title=title, width=width)


def _openai(size: str, patch: int, width: int) -> Backbone:
    preprocessing = {
        "interpolation": "bicubic",
        "resize_mode": "shortest",
        "mean": (0.48145466, 0.4578275, 0.40821073),
        "std": (0.26862954, 0.26130258, 0.27577711),
    }
    architecture, title = f"ViT-{size}-{patch}-quickgelu", f"OpenAI's CLIP ViT-{size}/{patch}"
    return Backbone("open_clip", architecture, "openai", preprocessing, title=title, width=width)


NAMED = {
    name: replace(backbone, name=name)
    for name, backbone in {
        "dinov2": _dinov2("giant", GIANT, 1536),
        "dinov2_large": _dinov2(
            "large", "facebook/dinov2-large@47b73eefe95e8d44ec3623f8890bd894b6ea2d6c", 1024
        ),
        "dinov2_base": _dinov2("base", "facebook/dinov2-base@f9e44c814b77203eaa57a6bdbbd535f21ede1415", 768),
        "dinov2_small": _dinov2(
            "small", "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056", 384
        ),
        "clipvitL14": _openai("L", 14, 768),
        "clipvitB16": _openai("B", 16, 512),
        "clipvitB32": _openai("B", 32, 512),
        "resnet50": _resnet(50, "767268603ca0cb0bfe326fa87277f19c419566ef", 2048),
        "resnet18": _resnet(18, "491b427b45c94c7fb0e78b5474cc919aff584bbf", 512),
        "pixels": Backbone("none", "pixels", "", {"side": 32}, title="No network: 32 x 32 RGB", width=3072),
        "minilm": Backbone("sentence_transformers", "bert", MINILM, title="MiniLM-L6, for text", width=384),
    }.items()
}


def listing() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "title": backbone.title,
            "width": backbone.width,
            "library": backbone.library,
            "weights": backbone.weights.partition("@")[0],
            "default": name in DEFAULT_BACKBONES,
        }
        for name, backbone in NAMED.items()
    ]


def resolve(name: str) -> Backbone:
    """One of `NAMED`, a model's folder, timm's `MODEL[.TAG]` or open_clip's `MODEL/TAG`.

    Any of them may end in `@bfloat16`, and then in `@BLACK:WHITE`.
    """
    if given := WITH_LEVELS.fullmatch(name):
        return resolve(given[1]).under(float(given[2]), float(given[3]))
    if name.lower().endswith(BFLOAT16):
        exact = resolve(name[: -len(BFLOAT16)])
        if exact.library not in ("timm", "open_clip"):
            raise InputError(f"{exact.name} is no network for images, so it cannot run in bfloat16")
        if exact.levels:
            raise InputError(f"{name}: the levels go last, as in dinov2_small@bfloat16@0:4095")
        return replace(exact, name=exact.name + BFLOAT16, bfloat16=True)
    if own := find_name(name, NAMED):
        return NAMED[own]
    # By its repository, as `listing` shows it.
    for backbone in NAMED.values():
        if any(own.startswith(f"{name}@") for own in (backbone.weights, CACHED_AS.get(backbone.weights, ""))):
            return backbone
    folder = Path(name).expanduser()
    if folder.is_dir():
        return _in_folder(folder.resolve())
    model = name.removeprefix("timm/").removeprefix("timm:").removeprefix("open_clip:")
    found = (None if name.startswith("open_clip:") else _of_timm(model)) or _of_open_clip(model)
    if found is None:
        others = "timm's MODEL.TAG, open_clip's MODEL/TAG and a saved model's folder work too"
        raise InputError(f"{unknown('backbone', name, NAMED)} ({others})")
    return found


def _in_folder(folder: Path) -> Backbone:
    configs = [path for name in ("open_clip_config.json", "config.json") if (path := folder / name).is_file()]
    weights = sorted(path for path in folder.iterdir() if path.suffix in WEIGHT_SUFFIXES)
    if not (configs and weights):
        lacks = "weights (.safetensors)" if configs else "open_clip_config.json or timm's config.json"
        raise InputError(f"{folder} is no saved backbone: it has no {lacks}")
    hashes = [checksum(path) for path in (configs[0], *weights)]
    library: Literal["timm", "open_clip"] = "timm" if configs[0].name == "config.json" else "open_clip"
    return Backbone(library, "saved", fingerprint(hashes), name=str(folder), folder=folder)


def _of_timm(name: str) -> Backbone | None:
    import timm

    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        return None
    tagged = timm.list_pretrained(f"{architecture}.*")
    if not timm.is_model_pretrained(name):
        raise InputError(f"timm has no weights called {name}; it has: {', '.join(tagged) or 'none'}")
    config = timm.get_pretrained_cfg(name)
    assert config is not None
    preprocessing = {key: getattr(config, key) for key in TIMM_PREPROCESSING}
    # With its tag, as a later timm may have another default.
    full_name = f"{architecture}.{config.tag}" if config.tag else architecture
    return Backbone("timm", architecture, config.tag or "", preprocessing, full_name)


def _of_open_clip(name: str) -> Backbone | None:
    import open_clip

    model, _, tag = name.replace(":", "/").partition("/")
    if (architecture := find_name(model, open_clip.list_models())) is None:
        return None
    tags = open_clip.list_pretrained_tags_by_model(architecture)
    if (weights := find_name(tag, tags)) is None:
        raise InputError(
            f"give open_clip's weights as {architecture}/TAG; its tags are: {', '.join(tags) or 'none'}"
        )
    config = open_clip.get_pretrained_cfg(architecture, weights)
    # open_clip would run weights under the wrong activation with only a warning.
    architecture = architecture.removesuffix("-quickgelu") + (
        "-quickgelu" if config.get("quick_gelu") else ""
    )
    preprocessing = {key: config[key] for key in CLIP_PREPROCESSING}
    return Backbone("open_clip", architecture, weights, preprocessing, f"{architecture}/{weights}")
