"""Build a backbone with its pretrained weights. Without them it fails; it never starts at random."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn

from bench.data.backbones import Backbone
from bench.errors import InputError, MissingData
from methods.naming import Clip

Transform = Callable[[Image.Image], Tensor]

# From the names of the publisher's DINOv2 checkpoints to timm's.
DINOV2_NAMES = {
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^embeddings\.": "",
    r"^encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"mlp\.weights_in": "mlp.fc1",
    r"mlp\.weights_out": "mlp.fc2",
    r"^layernorm": "norm",
}


def load_encoder(backbone: Backbone) -> tuple[nn.Module, Transform]:
    """The image network, on the CPU and in evaluation mode, and what prepares its input."""
    if backbone.library == "open_clip":
        clip = load_clip(backbone)
        return clip.model.visual, clip.transform
    from timm.data import create_transform, resolve_model_data_config

    with _needing_weights(backbone):
        network = _timm_network(backbone).eval()
    return network, create_transform(**(backbone.preprocessing or resolve_model_data_config(network)))


def load_clip(backbone: Backbone) -> Clip:
    import open_clip

    name = f"local-dir:{backbone.folder}" if backbone.folder else backbone.architecture
    pins = {f"image_{key}": value for key, value in backbone.preprocessing.items()}
    with _needing_weights(backbone):
        model, transform = open_clip.create_model_from_pretrained(
            name, None if backbone.folder else backbone.weights, **pins
        )

    def tokenizer() -> Any:
        with _needing_weights(backbone):
            return open_clip.get_tokenizer(name)

    return Clip(model.eval(), transform, tokenizer)


def load_sentence_encoder(backbone: Backbone) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise InputError(
            f"backbone {backbone.name} needs the extra text: pip install '.[text]' in multiview-bench's clone"
        ) from None
    repository, revision = backbone.weights.split("@")
    with _needing_weights(backbone):
        return SentenceTransformer(repository, revision=revision, device="cpu")


def _timm_network(backbone: Backbone) -> nn.Module:
    import timm

    if "@" not in backbone.weights:
        name = f"local-dir:{backbone.folder}" if backbone.folder else backbone.model_name
        return timm.create_model(name, pretrained=True, num_classes=0)

    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file
    from timm.models.vision_transformer import checkpoint_filter_fn

    repository, revision = backbone.weights.split("@")
    state = load_file(hf_hub_download(repository, "model.safetensors", revision=revision))
    if "dinov2" in backbone.architecture:
        side = backbone.preprocessing["input_size"][1]
        # Without storage, since drawing a billion random weights only to replace them is slow.
        with torch.device("meta"):
            network: Any = timm.create_model(backbone.architecture, img_size=side)
        # The publisher shrinks the position embeddings without antialiasing.
        state = checkpoint_filter_fn(timm_names(state), network, antialias=False)
    else:
        network = timm.create_model(backbone.architecture)
    network.load_state_dict(state, assign=True)
    network.reset_classifier(0)
    return network


def timm_names(state: dict[str, Tensor]) -> dict[str, Tensor]:
    """DINOv2's weights as timm names them, with query, key and value in one matrix."""
    renamed = {}
    for name, value in state.items():
        for pattern, replacement in DINOV2_NAMES.items():
            name = re.sub(pattern, replacement, name)
        renamed[name] = value
    renamed.pop("mask_token", None)
    for name in [name for name in renamed if "attention.attention.query" in name]:
        parts = [renamed.pop(name.replace("query", part)) for part in ("query", "key", "value")]
        renamed[name.replace("attention.attention.query", "attn.qkv")] = torch.cat(parts)
    return renamed


@contextmanager
def _needing_weights(backbone: Backbone) -> Iterator[None]:
    """The libraries blame the connection for every fault, and name no remedy."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        cause = textwrap.shorten(f"{type(error).__name__}: {error}", 120, placeholder="...")
        if backbone.folder:
            raise InputError(f"cannot load the backbone in {backbone.folder} ({cause})") from error
        raise MissingData(
            f"no weights for backbone {backbone.name}: {_address(backbone)} could not be fetched or loaded. "
            "Run once with a network and copy Hugging Face's cache (~/.cache/huggingface, or HF_HOME) here, "
            f"or choose another backbone with --views ({cause})"
        ) from error


def _address(backbone: Backbone) -> str:
    if "@" in backbone.weights:
        repository = backbone.weights.partition("@")[0]
    elif backbone.library == "timm":
        repository = f"timm/{backbone.model_name}"
    else:
        import open_clip

        config = open_clip.get_pretrained_cfg(backbone.architecture, backbone.weights)
        if not (repository := config["hf_hub"].rpartition("/")[0]):
            return config["url"]
    return f"https://huggingface.co/{repository}"
