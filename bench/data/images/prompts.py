"""Class names and prompts, gathered for the methods that declare that they use them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from bench.data.backbones import NAMED, Backbone, resolve
from bench.data.cards.schema import FeaturesReader, FrozenReader, Strict
from bench.data.dataset import Dataset
from bench.data.locate.source import Source
from bench.data.names import find_name
from bench.errors import InputError, unknown
from bench.files import fingerprint, read_toml
from bench.locations import CARDS
from methods.naming import Clip, Naming

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Prompts(Strict):
    """The file that `--prompts` names."""

    classes: list[Text] = Field(default_factory=list)
    """In any order; without them, the data set's own class names."""
    templates: list[Text] = Field(default=list(Naming.templates), min_length=1)
    descriptions: dict[str, list[Text]] = Field(default_factory=dict)
    """By class name."""

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if lacking := [template for template in self.templates if "{}" not in template]:
            raise ValueError(f"the template {lacking[0]!r} has no {{}} for the class name")
        if len({_spoken(name).casefold() for name in self.classes}) < len(self.classes):
            raise ValueError("two classes have the same name")
        return self


def read_prompts(path: Path | str | None) -> Prompts | None:
    return None if path is None else read_toml(Path(path).expanduser(), Prompts)


def with_naming(data: Dataset, source: Source) -> Dataset:
    """Give the splits a `Naming`, if a view is CLIP's."""
    found, given, reader = _clip_view(data), read_prompts(source.request.prompts), source.card.reader
    if found is None:
        unused = ["--prompts has no effect without a view from a CLIP backbone"] if given else []
        return replace(data, warnings=[*data.warnings, *unused])
    view, backbone = found
    prompts = (
        _of_card(CARDS / "prompts" / f"{reader.name}.toml")
        if isinstance(reader, FeaturesReader | FrozenReader)
        else Prompts()
    )
    if given is not None:
        prompts = prompts.model_copy(update={key: getattr(given, key) for key in given.model_fields_set})
    names = [_spoken(name) for name in prompts.classes or _words(data.class_names)]
    sentences: dict[str, list[str]] = {}
    for name, texts in prompts.descriptions.items():
        if (meant := find_name(_spoken(name), names)) is None:
            raise InputError(f"--prompts describes an {unknown('class', name, names)}")
        sentences.setdefault(meant, []).extend(texts)
    naming = Naming(
        view,
        partial(_load_clip, backbone),
        tuple(names),
        tuple(prompts.templates),
        tuple(tuple(sentences.get(name, ())) for name in names) if sentences else (),
    )

    splits = [replace(split, naming=replace(naming, images=split.images)) for split in data.splits]
    digest = "" if given is None else fingerprint(prompts.model_dump())
    return replace(data, prompts_digest=digest).with_splits(splits)


def _clip_view(data: Dataset) -> tuple[int, Backbone] | None:
    for position, facts in enumerate(data.view_facts):
        if facts.backbone is None:
            continue
        if data.train.images is not None:
            backbone = resolve(facts.backbone)
        # A folder of saved features may have any name, and need not hold what its name says.
        elif not (name := find_name(facts.backbone, NAMED)) or (backbone := NAMED[name]).width != facts.width:
            continue
        if backbone.library == "open_clip":
            return position, backbone
    return None


def _of_card(path: Path) -> Prompts:
    if path.stem == "imagenet":
        from open_clip import IMAGENET_CLASSNAMES, OPENAI_IMAGENET_TEMPLATES

        # Not validated: this list has two classes called "missile" and two called "sunglasses".
        templates = [template("{}") for template in OPENAI_IMAGENET_TEMPLATES]
        return Prompts.model_construct(classes=list(IMAGENET_CLASSNAMES), templates=templates)
    return read_toml(path, Prompts) if path.is_file() else Prompts()


def _words(names: Sequence[str]) -> Sequence[str]:
    """Class numbers are no names."""
    return names if any(character.isalpha() for name in names for character in name) else ()


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _load_clip(backbone: Backbone) -> Clip:
    from bench.data.images.networks import load_clip

    clip = _or_decline(partial(load_clip, backbone))
    return replace(clip, tokenizer=partial(_or_decline, clip.tokenizer))


def _or_decline(load: Callable[[], Any]) -> Any:
    from methods.base import Declined

    try:
        return load()
    except InputError as error:
        raise Declined(str(error)) from error
