import os
import sys

import numpy as np
import pytest
from PIL import Image

from bench.data.images.folders import is_image_folder
from bench.data.loading import load
from bench.errors import InputError


def make(folder, *names):
    """The nth name is an image of the flat grey n, or a small text file."""
    for shade, name in enumerate(names):
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix.lower() in (".png", ".jpg") and not path.name.startswith("."):
            Image.new("L", (9, 7), shade).save(path, "PNG")
        else:
            path.write_text("1,2\n")
    return folder


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "photos"


def pixels(path, **options):
    return load(path, views=["pixels"], **options)


def classes(data):
    return [data.class_names[label] for label in data.scored.labels]


def test_a_flat_folder_gives_rows_in_natural_order_with_file_names_as_ids(folder):
    data = pixels(make(folder, "img10.png", "IMG2.JPG", "img1.png"))

    assert list(data.train.ids) == ["img1.png", "IMG2.JPG", "img10.png"]
    assert data.train.views[0].stored[:, 0].tolist() == [2, 1, 0]
    assert data.train.images[0].getpixel((0, 0)) == (2, 2, 2)
    assert data.train.labels is None


def test_folders_are_classes_however_deep_the_images_lie_or_the_archive_wrapped_them(folder):
    data = pixels(make(folder, "all/dog/2020/a.png", "all/cat/a.png", "all/dog/b.png"))

    assert list(data.train.ids) == ["all/cat/a.png", "all/dog/2020/a.png", "all/dog/b.png"]
    assert classes(data) == ["cat", "dog", "dog"]


def test_hidden_files_and_notes_are_passed_over_and_other_files_with_a_warning(folder):
    clutter = ["a/._1.png", ".thumbs/1.png", "__MACOSX/a/1.png", "a/Thumbs.db", "LICENSE", "notes.txt"]
    quiet = pixels(make(folder, "a/1.png", "b/1.png", *clutter))
    warned = pixels(make(folder, "a/2.CR2", "b/2.cr2", "b/film.mov"))

    assert list(quiet.train.ids) == list(warned.train.ids) == ["a/1.png", "b/1.png"]
    assert not quiet.warnings
    assert ".cr2 (2), .mov (1)" in warned.warnings[0]


def test_an_image_outside_the_class_folders_is_a_question_that_labels_none_settles(folder):
    make(folder, "a/1.png", "b/1.png", "cover.png")

    with pytest.raises(InputError, match=r"cover\.png.*--labels none"):
        pixels(folder)
    assert len(pixels(folder, labels="none").train) == 3


def test_folders_that_may_be_views_of_the_same_things_get_a_warning(folder):
    data = pixels(make(folder, "left/1.png", "left/2.png", "right/1.png", "right/2.png"))

    assert "read as classes, not views" in data.warnings[0]


def test_labels_that_name_no_file_are_refused(folder):
    with pytest.raises(InputError, match="--labels needs a file; there is no species"):
        pixels(make(folder, "1.png", "2.png"), labels="species")


def test_train_and_test_folders_are_splits_and_not_classes(folder):
    make(folder, "Train/a/1.png", "Train/b/1.png", "val/b/2.png", "val/a/2.png", "test/3.png")

    data = pixels(folder)

    assert (data.protocol, classes(data)) == ("held-out", ["a", "b"])
    assert list(data.test.ids) == ["val/a/2.png", "val/b/2.png"]
    assert "not the 1 images in test" in data.warnings[0]
    assert list(pixels(folder, split="test").train.ids) == list(data.test.ids)


@pytest.mark.parametrize("name", ["labels.csv", "../elsewhere.csv"])
def test_a_table_of_labels_is_joined_by_file_name(name, folder):
    make(folder, "1.png", "2.png", "3.png")
    (folder / name).write_text("file,label\n3.png,cat\n1.png,dog\n2.png,cat\n")

    data = pixels(folder, labels=None if name == "labels.csv" else folder / name)

    assert classes(data) == ["dog", "cat", "cat"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs links, and names in any bytes")
def test_links_are_followed_without_looping_and_any_file_name_makes_an_id(folder, tmp_path):
    make(folder, os.fsdecode(b"a/caf\xe9.png"))
    (folder / "b").symlink_to(make(tmp_path / "elsewhere", "é.png"))
    (folder / "a" / "up").symlink_to(folder)

    assert list(pixels(folder).train.ids) == ["a/caf\\xe9.png", "b/é.png"]


def test_every_unreadable_image_is_named_before_any_weights_are_loaded(folder, monkeypatch):
    monkeypatch.setattr("bench.data.images.extraction._encoder", lambda backbone: pytest.fail("too late"))
    make(folder, "1.png", "2.png", "3.png")
    (folder / "2.png").write_text("<html>Not found</html>")
    (folder / "4.jpg").touch()

    with pytest.raises(InputError, match=r"cannot read .*2\.png as an image.*1 more: .*4\.jpg"):
        load(folder)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["1.png"], True),
        (["1.png", "labels.csv"], True),
        (["a.csv", "plot.png"], False),
        (["a.csv", "b.csv", *(f"figures/{n}.png" for n in range(12))], False),
        (["train.csv", "test.csv", *(f"{n}.png" for n in range(12))], True),
        (["metadata.csv", *(f"cat/{n}.png" for n in range(12))], True),
        (["notes.txt"], False),
    ],
)
def test_a_folder_of_views_with_some_pictures_is_no_image_folder(names, expected, folder):
    assert is_image_folder(make(folder, *names)) == expected


@pytest.mark.parametrize(
    "saved",
    [
        lambda images: images,
        lambda images: images.transpose(0, 3, 1, 2),
        lambda images: images.astype(np.float32) / 255,
        lambda images: images / 127.5 - 1,
        lambda images: images.astype(np.uint16) * 257,
    ],
)
def test_images_in_an_array_equal_the_same_images_in_files(saved, folder, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (6, 10, 12, 3), np.uint8)
    folder.mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{number}.png")
    np.savez(tmp_path / "a.npz", images=saved(images), labels=np.arange(6) % 2, class_names=["cat", "dog"])

    data = pixels(tmp_path / "a.npz")

    np.testing.assert_array_equal(data.train.views[0].stored, pixels(folder).train.views[0].stored)
    assert classes(data) == ["cat", "dog"] * 3


def test_a_lone_colour_array_takes_the_default_backbones_unless_its_own_name_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.data.images.views.DEFAULT_BACKBONES", ("pixels",))
    images = np.random.default_rng(0).integers(0, 256, (6, 10, 12, 3), np.uint8)
    np.savez(tmp_path / "colour.npz", photos=images)
    np.savez(tmp_path / "grey.npz", photos=images[..., 0])

    def backbones(name, **options):
        return [facts.backbone for facts in load(tmp_path / name, **options).view_facts]

    assert backbones("colour.npz") == ["pixels"]
    assert backbones("colour.npz", views=["photos", "pixels"]) == [None, "pixels"]
    assert backbones("colour.npz", views=["photos"]) == backbones("grey.npz") == [None]


def test_nan_in_an_array_of_images_is_refused_with_its_row(tmp_path):
    images = np.random.default_rng(0).random((6, 10, 12, 3))
    images[4, 1, 1] = np.nan
    np.savez(tmp_path / "a.npz", images=images)

    with pytest.raises(InputError, match=r"a\.npz.*NaN or infinity in row 5"):
        pixels(tmp_path / "a.npz")
