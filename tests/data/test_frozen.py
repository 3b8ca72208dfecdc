import numpy as np
import pytest
from PIL import Image

import bench
from bench.data.cards import shipped
from bench.data.cards.frozen import expanded, freeze, quantised, sample
from bench.data.cards.schema import Card, FrozenReader


@pytest.fixture
def images(tmp_path):
    for name, count in (("cats", 12), ("dogs", 6)):
        (tmp_path / name).mkdir()
        for number in range(count):
            Image.new("RGB", (4, 4), (number, count, 0)).save(tmp_path / name / f"{number:02}.png")
    return tmp_path


def test_a_byte_is_within_half_a_step_of_its_value_whatever_the_columns_scale():
    features = np.random.default_rng(0).normal(size=(500, 4)).astype(np.float32) * [0.01, 1, 50, 0] + 3
    error = np.abs(expanded(*quantised(features)) - features)

    # float16 rounds a column's least value by up to 0.1%.
    assert (error <= 0.51 * np.ptp(features, axis=0) / 255 + 1e-3 * np.abs(features.min(axis=0))).all()


def test_a_sample_keeps_the_classes_shares(images):
    first = sample(images, FrozenReader(kind="frozen", name="pets", size=6, first=True))
    drawn = sample(images, FrozenReader(kind="frozen", name="pets", size=6))

    assert [path.stem for path in first] == ["00", "01", "02", "03", "00", "01"]
    assert [path.parent.name for path in drawn] == ["cats"] * 4 + ["dogs"] * 2 and drawn != first


def test_frozen_features_load_as_they_were_extracted(images, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("cards")
    reader = FrozenReader(kind="frozen", name="pets", size=18, backbones=["resnet18"])
    (home / "pets.toml").write_text(
        'reader = { kind = "frozen", name = "pets", size = 18, backbones = ["resnet18"] }'
    )
    monkeypatch.setattr("bench.data.cards.frozen.CARDS", home)
    monkeypatch.setattr(
        "bench.data.images.extraction.extract",
        lambda splits, *_: [{"resnet18": np.array([image.getpixel((0, 0)) for image in splits[0]], float)}],
    )
    freeze(Card(reader=reader), images, home / "frozen" / "pets.npz")
    data = bench.load(home / "pets.toml")

    assert data.train.ids[13] == "dogs/01" and data.class_names[data.train.labels[13]] == "dogs"
    np.testing.assert_allclose(data.train.views[0][:][13], [1, 6, 0], atol=0.03)


@pytest.mark.parametrize("name", [name for name in shipped() if name.endswith("_sample")])
def test_the_foundation_sets_load_offline_with_both_backbones(name):
    data = bench.load(name)

    assert [(view.name, view.width) for view in data.train.views] == [
        ("dinov2_large", 1024),
        ("clipvitL14", 768),
    ]
    assert len(set(data.train.ids)) == len(data.train) and data.protocol == "transductive"
