"""The file formats that are read, by extension, and the messages for files that are not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bench.errors import InputError


class Format(NamedTuple):
    reader: str
    """In `bench.data.read`, as module:function. It is imported when a file needs it."""
    kind: str
    is_archive: bool = False
    """Whether one file holds a whole data set as named arrays."""


TEXT = Format("tables:read_text", "a table")
SINGLE_CELL = Format("omics:read_omics", "a single-cell file")
MATRIX = re.compile(r"matrix\.mtx(\.gz)?$")
"""Cell Ranger's counts, whose barcodes and features lie beside them."""
FORMATS = {
    ".npy": Format("numpy_files:read_npy", "a NumPy array"),
    ".npz": Format("numpy_files:read_npz", "an .npz archive", True),
    ".mat": Format("matlab:read_matlab", "a MATLAB file", True),
    **dict.fromkeys((".h5", ".hdf5"), Format("hdf5:read_hdf5", "an HDF5 file", True)),
    **dict.fromkeys((".h5ad", ".h5mu", ".zarr"), SINGLE_CELL),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat", ".data"), TEXT),
    **dict.fromkeys((".xlsx", ".xlsm"), Format("tables:read_excel", "an Excel workbook")),
    **dict.fromkeys((".parquet", ".pq"), Format("tables:read_parquet", "a Parquet file")),
}
PACKERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
"""A text table may be packed by one of these modules."""
IMAGES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff"),
    *(".heic", ".heif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm"),
)
UNREADABLE = {
    **dict.fromkeys(
        (".pkl", ".pickle", ".pt", ".pth", ".joblib"),
        "is a pickle, which is never opened, as it could run code; save each view with numpy.save",
    ),
    **dict.fromkeys(
        (".xls", ".ods", ".numbers"), "is a spreadsheet in another format; save it as .xlsx or CSV"
    ),
    **dict.fromkeys(
        (".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".7z", ".rar"), "is packed; unpack it first"
    ),
}


@contextmanager
def decoding(path: object, kind: str) -> Iterator[None]:
    """Whatever a decoder raises on a damaged file, and they raise all sorts, becomes a message."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path} does not fit in the memory that is free") from None
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(
            f"cannot read {path} as {kind}; it is damaged or in another format ({cause})"
        ) from error


def stem_of(path: Path) -> str:
    """rna, of rna.tsv.gz."""
    return Path(path.stem).stem if path.suffix.lower() in PACKERS else path.stem


def format_of(path: Path) -> Format:
    """A file without an extension is read as a text table."""
    if path.exists() and (path.suffix.lower() == ".zarr" or MATRIX.search(path.name)):
        return SINGLE_CELL
    if not path.is_file():
        raise InputError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty")
    suffix = path.suffix.lower()
    if not suffix or (suffix in PACKERS and FORMATS.get(Path(path.stem).suffix.lower() or ".txt") is TEXT):
        return TEXT
    if suffix not in FORMATS:
        other = f"is in no format that can be read; those are {', '.join(FORMATS)}, .toml cards and folders"
        raise InputError(f"{path} {UNREADABLE.get(suffix, other)}")
    return FORMATS[suffix]
