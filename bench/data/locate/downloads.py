"""Find a card's files on this machine, or download them into the cache."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from bench.data import limits
from bench.data.cards.schema import PublicFile
from bench.data.formats import decoding
from bench.errors import MissingData
from bench.files import checksum
from bench.locations import cache_dir

# Debian's dataset-* packages install here.
SYSTEM_DATA = Path("/usr/share/datasets")
SEARCH_DEPTH = 2
log = logging.getLogger(__name__)


def download_dir() -> Path:
    return cache_dir() / "data"


def offline() -> bool:
    return os.environ.get("BENCH_OFFLINE", "").lower() not in ("", "0", "false", "no")


def search_folders(data_dir: Path | None) -> list[Path]:
    """The user's data folder, the downloads and the system's data, each with two levels below it."""
    found: list[Path] = []
    for root in (data_dir, download_dir(), SYSTEM_DATA):
        level = [root] if root and root.is_dir() else []
        for _ in range(SEARCH_DEPTH):
            found += level
            level = [child for folder in level for child in subfolders(folder)]
        found += level
    return found


def subfolders(folder: Path) -> list[Path]:
    """Without hidden ones, or those that macOS adds to archives."""
    with suppress(PermissionError), os.scandir(folder) as entries:
        return sorted(
            Path(each) for each in entries if each.is_dir() and not each.name.startswith((".", "__"))
        )
    return []


def find(file: PublicFile, folders: list[Path]) -> Path | None:
    """The first copy with the right checksum. Names alone will not do: MNIST and Fashion share theirs."""
    return next((path for path in _namesakes(file, folders) if _is_genuine(path, file)), None)


def fetch(file: PublicFile, dataset: str, data_dir: Path | None) -> Path:
    """A checked copy of the file, downloaded if need be."""
    folders = search_folders(data_dir)
    if found := find(file, folders):
        return found
    cause = "BENCH_OFFLINE is set"
    if file.url and not offline():
        try:
            return _download(file, download_dir() / dataset)
        except ValueError:
            cause = "what arrived has another checksum"
        except OSError as error:
            cause = f"the download failed with {type(error).__name__}"
    advice = f"Get it from {file.url} ({cause}) and put" if file.url else "Put"
    message = (
        f"{dataset} needs {file.name}, which is not on this machine. {advice} it in "
        f"{(data_dir or download_dir()) / dataset}, or name the folder that has it with --data-dir."
    )
    if others := _namesakes(file, folders):
        message += f" {others[0]} has that name but another checksum."
    raise MissingData(message)


def unpacked(archive: Path) -> Path:
    """A folder in the cache with the content of a .zip file."""
    folder = cache_dir() / "unpacked" / checksum(archive)[:16]
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (
            decoding(archive, "a .zip file"),
            ZipFile(archive) as packed,
            TemporaryDirectory(dir=folder.parent) as draft,
        ):
            limits.check_unpacked(sum(member.file_size for member in packed.infolist()), archive)
            packed.extractall(Path(draft, archive.name))
            # Another process may have been quicker.
            with suppress(OSError):
                Path(draft, archive.name).rename(folder)
    return folder


def _namesakes(file: PublicFile, folders: list[Path]) -> list[Path]:
    return [folder / file.name for folder in folders if os.access(folder / file.name, os.R_OK)]


def _is_genuine(path: Path, file: PublicFile) -> bool:
    stated = {kind: value for kind, value in (("sha256", file.sha256), ("md5", file.md5)) if value}
    if not path.is_file():
        return False
    return not stated or any(checksum(path, kind) == value.lower() for kind, value in stated.items())


def _download(file: PublicFile, folder: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    log.info("Downloading %s to %s", file.url, folder)
    stated = f"md5:{file.md5}" if file.md5 else file.sha256
    return Path(pooch.retrieve(file.url, stated, file.name, folder, progressbar=os.isatty(2)))
