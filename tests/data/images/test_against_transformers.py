"""The large backbones against the transformers library, which shares no code with timm or open_clip."""

import os
import re

import numpy as np
import pytest
import timm
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from sklearn.datasets import load_sample_images

from bench.data.backbones import NAMED
from bench.data.loading import load
from bench.errors import MissingData

transformers = pytest.importorskip("transformers", reason="needs transformers, which the extra text brings")
pytestmark = pytest.mark.slow
large = pytest.mark.skipif(
    not os.environ.get("BENCH_TEST_LARGE"), reason="needs 3 GB of weights; set BENCH_TEST_LARGE=1"
)
# From open_clip's names to those of transformers.
CLIP_NAMES = {
    r"^visual\.": "vision_model.",
    r"class_embedding": "embeddings.class_embedding",
    r"positional_embedding": "embeddings.position_embedding.weight",
    r"conv1": "embeddings.patch_embedding",
    r"ln_pre": "pre_layrnorm",
    r"ln_post": "post_layernorm",
    r"transformer\.resblocks": "encoder.layers",
    r"ln_(\d)": r"layer_norm\1",
    r"c_fc": "fc1",
    r"c_proj": "fc2",
    r"\.attn\.": ".self_attn.",
}


def ours(name, folder):
    """Three photos, one of them upright, and their features."""
    temple, flower = load_sample_images().images
    photos = [
        Image.fromarray(pixels) for pixels in (temple[:400, :600], flower[:400, :600], temple[:400, :200])
    ]
    (folder / "photos").mkdir()
    for number, photo in enumerate(photos):
        photo.save(folder / "photos" / f"{number}.png")
    try:
        return photos, load(folder / "photos", views=[name], device="cpu").train.views[0].stored
    except MissingData as error:
        pytest.skip(str(error))


def dinov2_features(model, photos):
    processor = transformers.BitImageProcessorPil(
        size={"shortest_edge": 256}, image_mean=(0.485, 0.456, 0.406), image_std=(0.229, 0.224, 0.225)
    )
    with torch.no_grad():
        return model.eval()(**processor(photos, return_tensors="pt")).pooler_output.numpy()


def assert_agree(found, expected):
    errors = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < 1e-4


@large
def test_dinov2_large(tmp_path):
    photos, features = ours("dinov2_large", tmp_path)
    repository, revision = NAMED["dinov2_large"].weights.split("@")

    model = transformers.Dinov2Model.from_pretrained(repository, revision=revision)

    assert_agree(features, dinov2_features(model, photos))


@large
def test_clip_large(tmp_path):
    photos, features = ours("clipvitL14", tmp_path)
    weights = load_file(
        hf_hub_download("timm/vit_large_patch14_clip_224.openai", "open_clip_model.safetensors")
    )
    state = {"visual_projection.weight": weights.pop("visual.proj").T}
    for name in [name for name in weights if name.startswith("visual.")]:
        value = weights[name]
        for pattern, replacement in CLIP_NAMES.items():
            name = re.sub(pattern, replacement, name)
        if "in_proj_" in name:
            state |= {
                name.replace("in_proj_", f"{key}_proj."): part for key, part in zip("qkv", value.chunk(3))
            }
        else:
            state[name] = value
    config = transformers.CLIPVisionConfig(
        hidden_size=1024,
        intermediate_size=4096,
        num_hidden_layers=24,
        num_attention_heads=16,
        patch_size=14,
        projection_dim=768,
    )
    model = transformers.CLIPVisionModelWithProjection.from_pretrained(None, config=config, state_dict=state)

    with torch.no_grad():
        expected = model.float()(**transformers.CLIPImageProcessorPil()(photos, return_tensors="pt"))
    assert_agree(features, expected.image_embeds.numpy())


def test_the_giants_architecture_narrowed_and_with_random_weights(tmp_path, monkeypatch):
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=48, num_hidden_layers=2, num_attention_heads=24, image_size=518, use_swiglu_ffn=True
    )
    model, create = transformers.Dinov2Model(config), timm.create_model
    for weights in model.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    model.save_pretrained(tmp_path)
    monkeypatch.setattr(
        timm, "create_model", lambda name, **rest: create(name, depth=2, embed_dim=48, **rest)
    )
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: tmp_path / "model.safetensors")

    photos, features = ours("dinov2", tmp_path)

    assert_agree(features, dinov2_features(model, photos))


def test_minilm_is_the_mean_of_its_tokens_at_unit_length():
    pytest.importorskip("sentence_transformers", reason="needs the extra text")
    from bench.data.images.extraction import extract
    from bench.data.images.sources import Texts

    texts = ["An oak table that seats six", "Sofa", "An oak table that seats six"]
    try:
        (found,) = extract([Texts(texts)], {"minilm": NAMED["minilm"]}, "cpu")
    except MissingData as error:
        pytest.skip(str(error))
    repository, revision = NAMED["minilm"].weights.split("@")
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository, revision=revision)
    model = transformers.AutoModel.from_pretrained(repository, revision=revision)

    with torch.no_grad():
        means = [
            model(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(dim=1) for text in texts
        ]
    assert_agree(found["minilm"], torch.nn.functional.normalize(torch.cat(means)).numpy())
