"""What the user asked of a data set. Light enough for `--help` to import."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from bench.data.formats import FORMATS, UNREADABLE
from bench.data.names import find_name
from bench.errors import InputError, unknown
from bench.grouping import listed

if TYPE_CHECKING:
    from bench.store.record import ViewFacts

Rule = Literal["auto", "none", "standard", "minmax", "unit_rows", "pixels", "log_counts", "clr", "lsi"]

CHOICES: dict[str, tuple[str, ...]] = {
    "split": ("train", "test"),
    "scaling": get_args(Rule),
    "header": ("yes", "no"),
    "decimal": ("point", "comma"),
    "samples_in": ("rows", "columns"),
    "rows": ("all", "shared"),
    "fill": ("median",),
    "device": ("auto", "cpu", "cuda"),
}


@dataclass(frozen=True, eq=False)
class Request:
    """The options of `load`. None leaves the choice to the card or the reader."""

    views: Sequence[str] | None = None
    split: str | None = None
    labels: Any = None
    """A file, a column or key, "none", or the values themselves."""
    scaling: str | None = None
    data_dir: Path | None = None
    subset: str | None = None
    id_column: str | None = None
    header: str | None = None
    decimal: str | None = None
    samples_in: str | None = None
    rows: str | None = None
    fill: str | None = None
    encode: Sequence[str] | None = None
    """Columns, or "auto" for all that hold text."""
    annotations: Sequence[Any] | None = None
    """Files, columns or data frames that describe the rows. With "none", no other column is taken for one."""
    batch: str | None = None
    drop: Sequence[str] | None = None
    """Columns, by name or with wildcards."""
    layer: str | None = None
    id_pattern: str | None = None
    skip_unreadable: bool | None = None
    mask: Path | str | None = None
    """A file, a key, or "none"."""
    fold: int | None = None
    prompts: Path | str | None = None
    device: str | None = None
    """Where backbones run."""

    # These are no options of the command line.
    verbatim: bool = False
    """Whether each object is a view and each column a feature, as an estimator takes them."""
    cut_by_card: bool = False
    """Whether a card chooses columns, so that none may leave its table by a guess."""
    fitted: "Sequence[ViewFacts]" = ()
    """The views of the model that is to assign these rows. Any few of them will do."""

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise unknown(name, str(getattr(self, name)), choices)
        if self.views is not None and not self.views:
            raise InputError("--views names no view")
        if self.views and len({name.lower() for name in self.views}) < len(self.views):
            raise InputError(f"--views names a view twice: {', '.join(self.views)}")
        if not (self.mask is None or isinstance(self.mask, str | Path)):
            raise InputError("--mask names a file or an array in the data; in memory, add a view called mask")
        if self.fold is not None and not (isinstance(self.fold, int) and self.fold >= 1):
            raise InputError(f"--fold counts the masks from 1, so it cannot be {self.fold!r}")
        try:
            re.compile(self.id_pattern or "")
        except re.error as error:
            raise InputError(f"--id-pattern {self.id_pattern!r} is no regular expression: {error}") from None
        if self.data_dir is not None and not self.data_dir.is_dir():
            raise InputError(f"--data-dir {self.data_dir} is not a folder")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Request":
        """From keywords, which may be as Python or a card would give them."""
        known = [field.name for field in fields(cls)]
        for option in options.keys() - known:
            raise unknown("option", option, known)
        options = dict(options)
        for option in ("views", "encode", "annotations", "drop"):
            if isinstance(given := options.get(option), str):
                options[option] = listed(given)
            elif isinstance(given, Path) or hasattr(given, "iloc"):
                options[option] = [given]
        if isinstance(options.get("header"), bool):
            options["header"] = "yes" if options["header"] else "no"
        if isinstance(options.get("id_column"), int):
            options["id_column"] = str(options["id_column"])
        if options.get("data_dir") is not None:
            options["data_dir"] = Path(options["data_dir"]).expanduser()
        return cls(**options)

    def with_files(self, found: Callable[[Path], Path]) -> "Request":
        """With each file that an option names looked up anew."""

        def moved(given: Any) -> Any:
            return found(file) if (file := _as_file(given)) else given

        annotations = self.annotations and list(map(moved, self.annotations))
        return replace(self, labels=moved(self.labels), mask=moved(self.mask), annotations=annotations)

    def within(self, folder: Path) -> "Request":
        """A file that is not where an option says may be in the data's folder."""
        return self.with_files(
            lambda file: folder / file if not file.exists() and (folder / file).exists() else file
        )

    def names_file(self, path: Path) -> bool:
        files = map(_as_file, (self.labels, self.mask, *(self.annotations or ())))
        return any(file and file.resolve() == path.resolve() for file in files)

    def views_among(self, names: Sequence[str]) -> Sequence[str] | None:
        """The views to read: those that were asked for, or a model's if they are all here."""
        fitted = [facts.name for facts in self.fitted]
        return fitted if fitted and all(find_name(name, names) for name in fitted) else self.views

    @property
    def annotation_files(self) -> list[Any]:
        """Paths, and data frames."""
        found = [_as_file(each) or each for each in self.annotations or ()]
        return [each for each in found if not isinstance(each, str)]

    @property
    def annotation_names(self) -> list[str]:
        """The columns, arrays, sheets or files of the data that describe the rows."""
        given = (*(self.annotations or ()), self.batch)
        return [
            each for each in given if isinstance(each, str) and each.lower() != "none" and not _as_file(each)
        ]

    @property
    def guesses_annotations(self) -> bool:
        refused = any(isinstance(each, str) and each.lower() == "none" for each in self.annotations or ())
        return not (refused or self.cut_by_card or self.fitted)

    @property
    def gives_labels(self) -> bool:
        """Whether `labels` is a file or the values, and so lies outside the data."""
        return not (self.labels is None or self.unlabelled or self.label_name)

    def without_given_labels(self) -> "Request":
        """For one split, when the given labels cover both."""
        return replace(self, labels="none") if self.gives_labels else self

    @property
    def label_name(self) -> str | None:
        """The column or key that `labels` names, if it names one."""
        return (
            self.labels if isinstance(self.labels, str) and not (self.unlabelled or self.label_file) else None
        )

    @property
    def label_file(self) -> Path | None:
        return _as_file(self.labels)

    @property
    def mask_file(self) -> Path | None:
        return _as_file(self.mask)

    @property
    def unmasked(self) -> bool:
        return isinstance(self.mask, str) and self.mask.lower() == "none"

    @property
    def unlabelled(self) -> bool:
        return isinstance(self.labels, str) and self.labels.lower() == "none"


def _as_file(given: Any) -> Path | None:
    """Text names a file if it ends as one does."""
    if isinstance(given, str) and given.lower().endswith((*FORMATS, *UNREADABLE)):
        return Path(given).expanduser()
    return given if isinstance(given, Path) else None
