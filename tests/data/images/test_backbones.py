import json
import shutil
import subprocess
import sys

import numpy as np
import open_clip
import pytest
import timm
import torch
from PIL import Image
from safetensors.torch import save_file
from torchvision import transforms

from bench.data.backbones import NAMED, resolve
from bench.data.images import networks
from bench.data.loading import load
from bench.errors import InputError, MissingData
from tests.tiny_clip import trained_clip, write_discs


@pytest.fixture
def photos(tmp_path):
    return write_discs(tmp_path / "photos", each=1)


@pytest.fixture
def no_hub(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))


def batch(data, folder, transform):
    return torch.stack([transform(Image.open(folder / name)) for name in data.train.ids])


@pytest.mark.slow
def test_listing_backbones_and_reading_a_folder_import_no_torch(photos):
    script = (
        "import sys; from bench.data.backbones import listing; from bench.data.loading import load; "
        f"load({str(photos)!r}, views=['pixels']); "
        "print([row['name'] for row in listing()], 'torch' in sys.modules)"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout

    assert all(repr(name) in printed for name in ("dinov2", "clipvitL14", "clipvitB16", "clipvitB32"))
    assert printed.endswith("False\n")


@pytest.mark.parametrize(
    ("name", "model"), [("clipvitL14", "L-14"), ("clipvitB16", "B-16"), ("clipvitB32", "B-32")]
)
def test_the_clip_pins_are_open_clips_own_and_openais_weights_always_get_quickgelu(name, model):
    by_library = resolve(f"ViT-{model}/openai")

    assert by_library.pins == NAMED[name].pins
    config = open_clip.get_model_config(by_library.architecture)
    assert (config["quick_gelu"], config["embed_dim"]) == (True, NAMED[name].width)


@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_the_resnet_pins_are_timms_own(name):
    assert resolve(f"{name}.a1_in1k").preprocessing == NAMED[name].preprocessing
    assert resolve(f"timm/{name}.a1_in1k") is NAMED[name]


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("dinov2", "d6521c0f605ce8e76655be25"),
        ("dinov2_large@bfloat16", "1ae18a86818ebe566f414855"),
        ("clipvitL14@bfloat16", "1eec06446ade7e7d55721592"),
    ],
)
def test_the_folders_of_users_caches_keep_their_names(name, key):
    assert resolve(name).key == key


def test_a_timm_model_without_a_tag_is_pinned_to_its_default_weights():
    assert resolve("resnet34").name == "resnet34.a1_in1k"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dinov2_smal", "did you mean dinov2_small"),
        ("resnet18.nonsense", r"no weights called .* resnet18\.a1_in1k"),
        ("ViT-B-32", "ViT-B-32/TAG; its tags are: openai"),
    ],
)
def test_a_name_without_pretrained_weights_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        resolve(name)


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("dinov2", "facebook/dinov2-giant"),
        ("clipvitB32", "timm/vit_base_patch32_clip_224.openai"),
        ("test_resnet", "timm/test_resnet.r160_in1k"),
    ],
)
@pytest.mark.slow
def test_absent_weights_are_named_and_never_replaced_by_random_ones(name, address, photos, no_hub, cache):
    with pytest.raises(MissingData, match=f"https://huggingface.co/{address} could not be fetched"):
        load(photos, views=[name])
    assert not list(cache.rglob("*.npz"))


def test_a_saved_timm_model_gives_its_own_pooled_features_and_new_weights_give_new_ones(photos, tmp_path):
    for seed in (0, 1):
        torch.manual_seed(seed)
        network = timm.create_model("test_resnet").eval()
        timm.models.save_for_hf(network, tmp_path / "mine", safe_serialization=True)
        transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

        data = load(photos, views=[str(tmp_path / "mine")])

        with torch.no_grad():
            maps = network.forward_features(batch(data, photos, transform))
        np.testing.assert_allclose(data.train.views[0].stored, maps.mean(dim=(2, 3)), atol=1e-5)
        assert (data.view_facts[0].name, data.view_facts[0].backbone) == ("mine", str(tmp_path / "mine"))


@pytest.mark.slow
def test_a_named_clip_gives_the_projected_embedding_under_openais_preprocessing(
    photos, tmp_path_factory, monkeypatch
):
    folder = trained_clip(tmp_path_factory)
    config = json.loads((folder / "open_clip_config.json").read_text())["model_cfg"] | {"quick_gelu": True}
    weights = str(folder / "open_clip_model.safetensors")
    monkeypatch.setitem(open_clip.factory._MODEL_CONFIGS, "ViT-B-32-quickgelu", config)
    monkeypatch.setattr(open_clip.factory, "download_pretrained", lambda *args, **options: weights)
    model = open_clip.CLIP(**config).eval()
    open_clip.load_checkpoint(model, weights)
    steps = [
        transforms.Resize(16, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(16),
        transforms.ToTensor(),
        transforms.Normalize(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD),
    ]

    data = load(photos, views=["CLIPvitb32"])

    with torch.no_grad():
        expected = model.encode_image(batch(data, photos, transforms.Compose(steps)))
    np.testing.assert_allclose(data.train.views[0].stored, expected, atol=1e-5)
    assert data.view_facts[0].name == "clipvitB32"


@pytest.mark.slow
def test_a_saved_model_without_weights_or_with_some_missing_is_refused(photos, tmp_path_factory, tmp_path):
    folder = shutil.copytree(trained_clip(tmp_path_factory), tmp_path / "clip")
    (folder / "open_clip_model.safetensors").unlink()
    with pytest.raises(InputError, match="has no weights"):
        load(photos, views=[str(folder)])

    save_file({"logit_scale": torch.ones(())}, folder / "open_clip_model.safetensors")
    with pytest.raises(InputError, match="cannot load the backbone"):
        load(photos, views=[str(folder)])


def test_the_giant_dinov2_takes_timms_518_pixel_checkpoint_at_224(photos, tmp_path, monkeypatch):
    # The real architecture, narrowed and cut to one block.
    create, small = timm.create_model, {"depth": 1, "embed_dim": 48}
    published = create("vit_giant_patch14_dinov2", **small)
    save_file(published.state_dict(), tmp_path / "model.safetensors")
    monkeypatch.setattr(timm, "create_model", lambda name, **options: create(name, **small, **options))
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *args, **options: tmp_path / "model.safetensors"
    )
    steps = [
        transforms.Resize(256, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
    image = Image.open(photos / "lime" / "l0.png")

    network, transform = networks.load_encoder(NAMED["dinov2"])

    torch.testing.assert_close(transform(image), transforms.Compose(steps)(image))
    torch.testing.assert_close(network.blocks[0].mlp.fc1.weight, published.blocks[0].mlp.fc1.weight)
    assert network(transform(image)[None]).shape == (1, 48)


def test_bfloat16_gives_nearly_the_same_features_under_a_key_and_a_name_of_its_own(photos, tmp_path):
    timm.models.save_for_hf(timm.create_model("test_resnet"), tmp_path / "mine", safe_serialization=True)

    data = load(photos, views=[str(tmp_path / "mine"), f"{tmp_path / 'mine'}@BFloat16"])

    exact, rounded = (torch.tensor(view.stored) for view in data.train.views)
    assert not exact.equal(rounded) and torch.cosine_similarity(exact, rounded).min() > 0.999
    assert [facts.name for facts in data.view_facts] == ["mine", "mine@bfloat16"]
    assert resolve(data.view_facts[1].backbone).bfloat16
    with pytest.raises(InputError, match="no network"):
        resolve("pixels@bfloat16")


def real_features(name, tmp_path):
    """Of a made-up picture, and the picture."""
    y, x = np.mgrid[:300, :400]
    channels = [x * 255 // 400, y * 255 // 300, (x // 40 + y // 30) % 2 * 255]
    (image := Image.fromarray(np.dstack(channels).astype(np.uint8))).save(tmp_path / "one.png")
    try:
        return load(tmp_path / "one.png", views=[name], device="cpu").train.views[0].stored[0], image
    except MissingData as error:
        pytest.skip(str(error))


@pytest.mark.slow
def test_dinov2_small_gives_what_the_publishers_model_and_preprocessing_give(tmp_path):
    features, _ = real_features("dinov2_small", tmp_path)

    # The pooler_output of facebook/dinov2-small in the transformers library.
    np.testing.assert_allclose(features[:6], [-2.2279, 1.9240, -1.2703, -3.3554, -1.3721, -0.7872], atol=5e-3)


@pytest.mark.slow
def test_resnet18_gives_what_timms_own_pretrained_model_gives(tmp_path):
    features, image = real_features("resnet18", tmp_path)
    try:
        network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    except OSError as error:
        pytest.skip(f"needs timm's weights: {error}")
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

    with torch.no_grad():
        np.testing.assert_allclose(features, network(transform(image)[None])[0], atol=1e-4)


@pytest.mark.slow
def test_clip_gives_what_open_clips_own_pretrained_model_gives(tmp_path):
    features, image = real_features("clipvitB32", tmp_path)
    model, transform = open_clip.create_model_from_pretrained("ViT-B-32-quickgelu", "openai")

    with torch.no_grad():
        np.testing.assert_allclose(features, model.eval().encode_image(transform(image)[None])[0], atol=1e-4)
