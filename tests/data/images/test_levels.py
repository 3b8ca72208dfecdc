"""Images deeper than 8 bits: one black and one white for a data set, and for its new rows."""

import hashlib

import numpy as np
import pytest
from PIL import Image

from bench.data.backbones import resolve
from bench.data.images.sources import ImageFiles
from bench.data.loading import load
from tests.data.samples import new_rows, refusal

SHADES = np.random.default_rng(0).integers(0, 256, (32, 32))


def twelve_bits(shades):
    return np.round(shades / 255 * 4095).astype(np.uint16)


def saved(folder, *images):
    folder.mkdir(parents=True)
    for number, values in enumerate(images):
        Image.fromarray(values).save(folder / f"{number}.png")
    return folder


def greys(split):
    return split.views[0].stored[:, : 32 * 32].reshape(-1, 32, 32)


def test_a_hot_pixel_darkens_nothing_and_a_dim_image_stays_dim(tmp_path):
    hot = twelve_bits(SHADES)
    hot[0, 0] = 60000
    folder = saved(tmp_path / "set", twelve_bits(SHADES), hot, twelve_bits(SHADES // 20))

    plain, spotted, dim = greys(load(folder, views="pixels").train)

    np.testing.assert_array_equal([plain, dim], [SHADES, SHADES // 20])
    assert spotted[0, 0] == 255 and np.array_equal(spotted.flat[1:], SHADES.flat[1:])


@pytest.mark.parametrize("kind", ["files", "array"])
def test_new_rows_get_the_fitted_level_and_never_features_cached_under_another(kind, tmp_path):
    def source(name, *shades):
        if kind == "files":
            return saved(tmp_path / name, *map(twelve_bits, shades))
        np.save(tmp_path / f"{name}.npy", twelve_bits(np.stack(shades)))
        return tmp_path / f"{name}.npy"

    dim = source("dim", SHADES // 20, SHADES // 30)
    alone = greys(load(dim, views="pixels").train)
    fitted = load(source("set", SHADES, SHADES.T), views="pixels")

    np.testing.assert_array_equal(alone[0], twelve_bits(SHADES // 20))
    np.testing.assert_array_equal(greys(new_rows(dim, fitted)), [SHADES // 20, SHADES // 30])
    assert fitted.view_facts[0].name == "pixels"


def test_both_splits_share_the_level(tmp_path):
    saved(tmp_path / "set" / "train", twelve_bits(SHADES), twelve_bits(SHADES.T))
    saved(tmp_path / "set" / "test", twelve_bits(SHADES // 20))

    np.testing.assert_array_equal(greys(load(tmp_path / "set", views="pixels").test), [SHADES // 20])


def test_files_that_the_sets_level_does_not_change_keep_their_keys(tmp_path):
    folder = saved(tmp_path / "set", SHADES.astype(np.uint8), twelve_bits(SHADES), twelve_bits(SHADES // 20))
    paths = sorted(folder.iterdir())
    hashes = np.array([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths], "S32")

    assert (ImageFiles(paths).keys == hashes).tolist() == [True, True, False]


def test_levels_can_be_stated(tmp_path):
    folder = saved(tmp_path / "set", SHADES.astype(np.uint16) + 1000, SHADES.T.astype(np.uint16) + 1000)

    np.testing.assert_array_equal(greys(load(folder, views="pixels@1000:1255").train)[0], SHADES)
    assert "must lie below" in refusal(folder, views="pixels@9:9")
    again = resolve(resolve("clipvitB32@bfloat16").under(-1e-7, 0.25).name)
    assert (again.levels, again.view_name) == ((-1e-7, 0.25), "clipvitB32@bfloat16")


def test_damage_within_a_whole_file_and_an_absent_file_are_faults_too(tmp_path):
    paths = [tmp_path / f"{name}.jpg" for name in ("sound", "empty", "absent", "no_scan")]
    Image.fromarray(SHADES.astype(np.uint8)).save(paths[0])
    paths[1].touch()
    sound = paths[0].read_bytes()
    paths[3].write_bytes(sound.replace(b"\xff\xc4\x00\x1f\x00\x00", b"\xff\xc4\x00\x1f\x00\xff"))

    faults = ImageFiles(paths).faults()

    assert list(faults) == [1, 2, 3] and all(paths[row].name in fault for row, fault in faults.items())
