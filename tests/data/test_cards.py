"""Users' cards, the shipped ones, and their downloads."""

import hashlib
import json
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from scipy.io import savemat

import bench
from bench.data import cards
from tests.data.samples import CLASSES, IDS, WORDS, A, B, assert_reads, frame, refusal

TABLE = frame(A, "a", IDS).join(frame(B, "b")).assign(remark="some text", kind=WORDS)


@pytest.fixture
def card(tmp_path):
    def write(text):
        (tmp_path / "mine.toml").write_text(text)
        return tmp_path / "mine.toml"

    return write


def test_a_card_cuts_one_table_into_views(card, tmp_path):
    TABLE.to_csv(tmp_path / "all.csv", index=False)
    data = bench.load(
        card("""path = "all.csv"
        labels = "kind"
        scaling = "none"
        views = [{ name = "first", columns = ["a*"], scaling = "minmax" },
            { name = "last", columns = [4, 11] }]""")
    )
    assert_reads(data.train, ids=IDS)
    assert [(facts.name, facts.scaling) for facts in data.view_facts] == [
        ("first", "minmax"),
        ("last", "none"),
    ]
    assert data.name == "mine"


def test_a_card_names_a_file_a_view_and_split(card, tmp_path):
    for name, values in {"x": A, "y": B, "truth": CLASSES}.items():
        np.save(tmp_path / f"{name}.npy", values)
        np.save(tmp_path / f"{name}2.npy", values[:9])
    path = card("""labels = "truth.npy"
        test_labels = "truth2.npy"
        views = [{ name = "x", file = "x.npy", test_file = "x2.npy" },
            { name = "y", file = "y.npy", test_file = "y2.npy" }]""")
    assert_reads(bench.load(path).train)
    assert_reads(bench.load(path).test, [A[:9], B[:9]], CLASSES[:9])
    assert_reads(bench.load(path, split="test", views=["y"]).train, [B[:9]], CLASSES[:9])


def test_a_card_picks_renames_and_shapes_a_files_arrays(card, tmp_path):
    savemat(tmp_path / "set.mat", {"p": B.T, "q": A.T, "r": A.T})
    data = bench.load(
        card("""path = "set.mat"
        samples_in = "columns"
        n_clusters = 4
        views = [{ name = "picture", key = "q", image_shape = [1, 2, 2] }, { name = "p" }]""")
    )
    assert_reads(data.train, labels=None)
    assert (data.n_clusters, data.train.views[0].image_shape) == (4, (1, 2, 2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('pth = "all.csv"', "did you mean path"),
        ("path = all.csv", "line 1"),
        ('title = "nothing"', "needs either path"),
        ('path = "none.csv"', "none.csv does not exist"),
        ('path = "all.csv"\nviews = [{ name = "a", columns = ["c*"] }]', "unknown column 'c*'"),
        ('path = "all.csv"\nviews = [{ name = "a", columns = [0, 99] }]', "of 13 feature columns"),
        ('path = "all.csv"\nviews = [{ name = "a", columns = ["r*"] }]', "row 2, column 'remark'"),
        ('path = "all.csv"\nn_samples = 31\nviews = [{ name = "a", columns = [0, 2] }]', "says 31 rows"),
    ],
)
def test_a_faulty_card_is_refused_with_its_cause(card, tmp_path, text, cause):
    TABLE.to_csv(tmp_path / "all.csv", index=False)
    assert cause in refusal(card(text))


def test_a_shipped_card_goes_before_a_folder_of_its_name_and_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "digits_pairs").mkdir()
    np.save("digits_pairs/a.npy", A)
    assert len(bench.load("digits_pairs").train) == 600
    assert "./digits_pairs" in caplog.text
    assert_reads(bench.load("./digits_pairs").train, [A], None)
    assert "did you mean digits_pairs" in refusal("digit_pairs")


@pytest.fixture
def published(tmp_path, card, monkeypatch):
    """A card of a file that a server on this machine offers, and that server's folder."""
    monkeypatch.setenv("BENCH_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BENCH_OFFLINE", raising=False)
    (site := tmp_path / "site").mkdir()
    np.savez(site / "toys.npz", a=A, b=B, y=CLASSES)
    checksum = hashlib.sha256((site / "toys.npz").read_bytes()).hexdigest()
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/toys.npz"
        yield card(f'files = [{{ name = "toys.npz", url = "{url}", sha256 = "{checksum}" }}]'), site, url
        server.shutdown()


def test_a_file_is_downloaded_once(published):
    path, site, _ = published
    assert_reads(bench.load(path).train)
    (site / "toys.npz").unlink()
    assert_reads(bench.load(path).train)


def test_a_download_with_another_checksum_is_not_kept(published, tmp_path):
    path, site, _ = published
    (site / "toys.npz").write_text("something else")
    assert "another checksum" in refusal(path)
    assert not list((tmp_path / "cache").rglob("*.npz"))


@pytest.mark.parametrize("offline", [True, False])
def test_without_the_download_the_message_says_what_to_put_where(published, tmp_path, monkeypatch, offline):
    path, site, url = published
    if offline:
        monkeypatch.setenv("BENCH_OFFLINE", "1")
    (site / "toys.npz").rename(tmp_path / "kept")
    place = tmp_path / "cache" / "data" / "mine"
    assert all(part in refusal(path) for part in ("toys.npz", url, str(place)))
    place.mkdir(parents=True, exist_ok=True)
    (tmp_path / "kept").rename(place / "toys.npz")
    assert_reads(bench.load(path).train)


def test_every_shipped_card_credits_its_source_and_can_check_its_files():
    for path in cards.shipped().values():
        found = cards.read_toml(path, cards.Card)
        assert found.title and found.source and found.license and found.n_samples, path
        assert all(file.sha256 or file.md5 for file in found.files), path


@pytest.mark.slow
def test_the_list_shows_what_is_ready_without_importing_torch(real_data):
    arguments = ["list", "datasets", "--json", "--data-dir", str(real_data)]
    code = f"import sys, bench.cli; bench.cli.main({arguments}); assert 'torch' not in sys.modules"
    lines = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.splitlines()
    ready = {row["name"]: row["ready"] for row in map(json.loads, lines)}
    assert all(ready[name] for name in ("hw", "pets", "multi_coil20", "multi_mnist", "digits_pairs"))
    assert not ready["imagenet"]
