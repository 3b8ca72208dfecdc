"""Multi-image sets, whose views are different images of one class."""

import gzip

import numpy as np
import pytest
from PIL import Image

import bench
from bench.data.cards.paired import enlarge, pair_within_classes, read_paired
from bench.data.cards.schema import PairedReader
from tests.data.samples import stored


@pytest.mark.parametrize("n_views", [2, 3, 4])
def test_a_sample_is_distinct_images_of_one_class_and_a_view_has_each_image_once(n_views):
    labels = np.repeat([0, 1, 2], [5, 9, 20])
    rows = pair_within_classes(labels, n_views, seed=0)
    assert (np.sort(rows, axis=1) == np.arange(34)).all()
    assert (labels[rows] == labels[rows[0]]).all()
    assert all(len(set(sample)) == n_views for sample in rows.T)
    assert np.any(np.diff(labels[rows[0]]) < 0)
    assert not np.array_equal(rows, pair_within_classes(labels, n_views, seed=1))


def test_enlarging_agrees_with_pillow():
    image = np.random.default_rng(0).integers(0, 256, (28, 28), np.uint8)
    expected = Image.fromarray(image.astype(np.float32)).resize((32, 32), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(enlarge(image[None])[0], expected, atol=0.501)


def test_idx_files_become_views_whose_images_show_their_class(tmp_path):
    labels = np.arange(12, dtype=np.uint8) % 3
    files = [tmp_path / "images.gz", tmp_path / "labels.gz"]
    for path, array in zip(files, [np.broadcast_to(50 * labels[:, None, None], (12, 28, 28)), labels]):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        path.write_bytes(gzip.compress(header + array.tobytes()))
    first, second, classes = read_paired(
        PairedReader(kind="paired", pool="idx", n_views=2, classes=[0, 2]), files
    )
    assert sorted(classes.values) == [0] * 4 + [2] * 4
    for view in (first.view, second.view):
        assert view.image_shape == (1, 32, 32)
        assert (stored(view) == 50 * classes.values[:, None]).all()


def test_multi_coil_has_72_samples_an_object_in_the_unit_interval(real_data):
    data = bench.load("multi_coil10", data_dir=real_data)
    assert np.bincount(data.train.labels).tolist() == [72] * 10
    assert all(0 <= np.min(view) < np.max(view) <= 1 for view in map(np.asarray, data.train.views))
    assert "rebuild" in data.note


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("digits_pairs", "a19159793c237f2f613adf22"),
        ("digits_descriptors", "c8eef02ce38f845674fb18f0"),
        ("breast_cancer", "c34ccbc81db23ed295223eca"),
    ],
)
def test_a_starter_set_keeps_the_identity_that_stored_runs_know_it_by(name, digest):
    assert bench.load(name).digest == digest
