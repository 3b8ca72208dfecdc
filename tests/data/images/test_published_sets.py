"""The eight image sets, as miniatures in their publishers' layouts, from a local server."""

import hashlib
import inspect
import io
import pickle
import shutil
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from torchvision import datasets

from bench.data import cards
from bench.data.cards.schema import Card, PublicFile
from bench.data.images.prompts import with_naming
from bench.data.images.published_sets import LAYOUTS
from bench.data.join import arrange, assemble
from bench.data.loading import load, parts_of
from bench.data.locate import downloads, locate
from bench.data.request import Request
from bench.errors import MissingData
from bench.files import read_toml

# Each miniature has four images to fit and two to score. Image n is the flat grey n, of class n % 2.
TRAIN, TEST = range(4), range(4, 6)


def picture(number):
    Image.new("RGB", (8, 8), (number,) * 3).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def tar(members, mode="w:gz"):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode=mode) as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def mat(**arrays):
    savemat(stream := io.BytesIO(), arrays)
    return stream.getvalue()


def lines(form, numbers):
    return "".join(form.format(n=n, k=n % 2, k1=n % 2 + 1) + "\n" for n in numbers).encode()


def pictures(form, numbers=range(6)):
    return {form.format(n=n, k=n % 2, n1=n + 1): picture(n) for n in numbers}


def md5(content):
    return hashlib.md5(content).hexdigest()


def pets(patch):
    lists = {"trainval": TRAIN, "test": TEST}
    notes = {f"annotations/{name}.txt": lines("c{k}_{n} {k1} 1 1", rows) for name, rows in lists.items()}
    return [tar(pictures("images/c{k}_{n}.jpg")), tar(notes)]


def gtsrb(patch):
    return [
        zipped(pictures("GTSRB/Training/0000{k}/{n}.ppm", TRAIN)),
        zipped(pictures("GTSRB/Final_Test/Images/{n}.ppm", TEST)),
        zipped({"GT-final_test.csv": b"Filename;ClassId\n" + lines("{n}.ppm;{k}", TEST)}),
    ]


def dtd(patch):
    lists = {"train1": TRAIN[:2], "val1": TRAIN[2:], "test1": TEST}
    notes = {f"dtd/labels/{name}.txt": lines("c{k}/{n}.jpg", rows) for name, rows in lists.items()}
    return [tar(pictures("dtd/images/c{k}/{n}.jpg") | notes)]


def aircraft(patch):
    members = pictures("images/{n}.jpg") | {
        "variants.txt": b"A 0\nA 1\n",
        "images_variant_trainval.txt": lines("{n} A {k}", TRAIN),
        "images_variant_test.txt": lines("{n} A {k}", TEST),
    }
    return [tar({f"fgvc-aircraft-2013b/data/{name}": content for name, content in members.items()})]


def flowers(patch):
    labels, sets = mat(labels=np.arange(6) % 2 + 1), mat(trnid=[1, 2], valid=[3, 4], tstid=[5, 6])
    patch.setitem(datasets.Flowers102._file_dict, "label", ("imagelabels.mat", md5(labels)))
    patch.setitem(datasets.Flowers102._file_dict, "setid", ("setid.mat", md5(sets)))
    patch.setattr(datasets.Flowers102, "classes", ["c0", "c1"], raising=False)
    return [tar(pictures("jpg/image_{n1:05}.jpg")), labels, sets]


def cifar(loader, patch):
    members = {"meta": pickle.dumps({loader.meta["key"]: ["c0", "c1"]})}
    patch.setattr(loader, "meta", loader.meta | {"filename": "meta", "md5": md5(members["meta"])})
    for name, rows in {"train": TRAIN, "test": TEST}.items():
        data = np.uint8(rows)[:, None].repeat(3072, axis=1)
        members[name] = pickle.dumps({"data": data, "labels": [n % 2 for n in rows]})
        patch.setattr(loader, f"{name}_list", [[name, md5(members[name])]])
    return [tar({f"{loader.base_folder}/{name}": content for name, content in members.items()})]


def imagenet(patch):
    fields = [(name, object) for name in ("id", "wnid", "words", "gloss", "children")]
    synsets = np.array([(1, "n0", "a", "x", 0), (2, "n1", "b", "x", 0)], fields)
    kit = {"meta.mat": mat(synsets=synsets), "ILSVRC2012_validation_ground_truth.txt": lines("{k1}", TEST)}
    archives = {
        "train": tar({f"n{k}.tar": tar(pictures("{n}.JPEG", TRAIN[k::2]), "w") for k in (0, 1)}, "w"),
        "val": tar(pictures("{n}.JPEG", TEST), "w"),
        "devkit": tar({f"ILSVRC2012_devkit_t12/data/{name}": content for name, content in kit.items()}),
    }
    known = datasets.imagenet.ARCHIVE_META
    for part, content in archives.items():
        patch.setitem(known, part, (known[part][0], md5(content)))
    return list(archives.values())


MINIATURES = {make.__name__: make for make in (pets, gtsrb, dtd, aircraft, flowers, imagenet)} | {
    "cifar10": partial(cifar, datasets.CIFAR10),
    "cifar100": partial(cifar, datasets.CIFAR100),
}


@pytest.fixture(autouse=True)
def no_system_data(monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "SYSTEM_DATA", tmp_path / "none")


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves a miniature, and gives the shipped card with its addresses and checksums."""
    (served := tmp_path / "served").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BENCH_OFFLINE")

    def publish(name):
        card, files = shipped(name), []
        for file, content in zip(card.files, MINIATURES[name](monkeypatch), strict=True):
            (served / file.name).write_bytes(content)
            url = f"http://127.0.0.1:{server.server_port}/{file.name}"
            files.append(PublicFile(name=file.name, url=url, md5=md5(content)))
        return card.model_copy(update={"files": files})

    publish.folder = served
    yield publish
    server.shutdown()
    server.server_close()


def shipped(name):
    return read_toml(cards.shipped()[name], Card)


def read(card, **options):
    """Without the check of the card's counts, which a miniature does not meet."""
    with mock.patch("bench.data.locate.from_card.read_toml", return_value=card):
        source = locate(card.reader.name, Request(**{"views": ["pixels"], **options}))
    parts, notes = parts_of(source)
    return with_naming(assemble(arrange(parts, source)[0], source, notes), source)


def shades_and_labels(split):
    return sorted(zip(split.views[0].stored[:, 0].tolist(), split.labels.tolist()))


def save_features(folder, name, backbone, width=4):
    (folder / backbone).mkdir(parents=True, exist_ok=True)
    card = shipped(name)
    for split, rows in {"train": card.n_samples, "test": card.n_test}.items():
        np.save(folder / backbone / f"{name}_{split}_feats.npy", np.ones((rows, width), np.float16))
    return folder


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_set_is_fetched_unpacked_and_split_as_in_the_paper_and_then_needs_no_server(name, publish):
    card = publish(name)

    data = read(card, data_dir=publish.folder if name == "imagenet" else None)

    assert shades_and_labels(data.train) == [(n, n % 2) for n in TRAIN]
    assert shades_and_labels(data.test) == [(n, n % 2) for n in TEST]
    for path in publish.folder.iterdir():
        path.unlink()
    assert shades_and_labels(read(card, split="test").train) == [(4, 0), (5, 1)]


@pytest.mark.parametrize("name", LAYOUTS)
def test_with_no_network_the_message_has_the_file_its_address_and_its_place(name, tmp_path):
    with pytest.raises(MissingData) as caught:
        load(name, data_dir=tmp_path)

    first = shipped(name).files[0]
    assert all(part in str(caught.value) for part in (first.url, str(tmp_path / name), "_train_feats.npy"))


def test_a_download_with_another_checksum_is_not_unpacked(publish, cache):
    card = publish("dtd")
    (publish.folder / card.files[0].name).write_bytes(b"a proxy's login page")

    with pytest.raises(MissingData, match="another checksum"):
        read(card)
    assert not [path for path in cache.rglob("*") if path.is_file()]


def test_archives_unpack_on_a_python_without_filters(publish, monkeypatch):
    card, unpack = publish("dtd"), shutil.unpack_archive
    monkeypatch.delattr(tarfile, "data_filter")
    monkeypatch.setattr(
        shutil, "unpack_archive", lambda path, target: unpack(path, target, filter="fully_trusted")
    )

    assert list(read(card).test.ids) == ["c0/4.jpg", "c1/5.jpg"]


def test_imagenet_is_never_downloaded(publish):
    with pytest.raises(MissingData, match="accept its terms"):
        read(publish("imagenet"))


def test_a_copy_that_torchvision_unpacked_is_used_in_place_and_listed(monkeypatch, tmp_path, cache):
    with tarfile.open(fileobj=io.BytesIO(dtd(monkeypatch)[0])) as archive:
        archive.extractall(tmp_path / "data" / "datasets" / "dtd", filter="data")

    data = read(shipped("dtd"), data_dir=tmp_path / "data")

    assert list(data.test.ids) == ["c0/4.jpg", "c1/5.jpg"]
    assert not (cache / "data").exists()
    status = {row["name"]: row["status"] for row in cards.listing(tmp_path / "data")}
    assert status["dtd"].startswith("images here") and status["gtsrb"].startswith("downloads")


def test_saved_features_come_first_and_a_view_that_they_lack_starts_no_download(publish, tmp_path, cache):
    card, folder = publish("dtd"), save_features(tmp_path / "data", "dtd", "clipvitB32")

    assert read(card, views=None, data_dir=folder).train.images is None
    with pytest.raises(MissingData, match=r"To extract features from the images, get http://127"):
        read(card, data_dir=folder)
    assert not cache.exists()

    (publish.folder / card.files[0].name).rename(folder / card.files[0].name)
    assert len(read(card, data_dir=folder).train.images) == 4


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "aircraft"])
def test_the_checksums_are_those_that_torchvision_knows(name):
    module = {"pets": "oxford_iiit_pet", "flowers": "flowers102"}.get(name, name.rstrip("01"))
    source = inspect.getsource(getattr(datasets, module))

    assert all(file.md5 in source and file.name in source for file in shipped(name).files)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_set_has_a_name_for_each_class(name, tmp_path):
    for split in ("train", "test"):
        (tmp_path / "clipvitB32").mkdir(exist_ok=True)
        np.save(tmp_path / "clipvitB32" / f"{name}_{split}_feats.npy", np.eye(3, 512))

    naming = read(shipped(name), views=None, data_dir=tmp_path).train.naming

    assert len(naming.class_names) == shipped(name).n_classes
    assert all("tabby" in prompt for prompt in naming.prompts("tabby"))
