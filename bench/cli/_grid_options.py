"""The options that say what to run and where, shared by the commands that run methods."""

import argparse
import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from humanfriendly import InvalidSize, parse_size

from bench.cli._data_options import add_data_options, data_options
from bench.cli._options import add_settings, cluster_count, names, positive, setting_value
from bench.corruptions import KINDS
from bench.runner.process.resources import Resources

if TYPE_CHECKING:
    from bench.runner.plan.grid import Grid


def _varied(text: str) -> tuple[str, list[Any]]:
    key, _, values = (part.strip() for part in text.partition("="))
    if not (key and names(values)):
        raise argparse.ArgumentTypeError(f"expected SETTING=A,B,..., got {text!r}")
    with suppress(ValueError):
        return key, json.loads(f"[{values}]")  # A value may be a list, with commas of its own.
    return key, [setting_value(value) for value in names(values)]


def _size(text: str) -> int:
    with suppress(InvalidSize):
        if (size := parse_size(text, binary=True)) >= 2**20:
            return size
    raise argparse.ArgumentTypeError(f"expected a size with its unit, such as 500MB or 8GB, got {text!r}")


def add_grid_options(parser: argparse.ArgumentParser, sweeping: bool = False) -> None:
    """A sweep has a `--clusters` of its own, and chooses what to vary."""
    group = parser.add_argument_group("what to run")
    add = group.add_argument
    many: dict[str, Any] = {"type": names, "action": "extend", "default": []}
    add(
        "--methods",
        **many,
        metavar="NAME,...",
        help="all, names, globs, module:Class, file.py:Class, file.py:function or program.toml",
    )
    add("--datasets", **many, metavar="NAME|PATH,...", help="with no suite either: the starter suite")
    add("--suite", metavar="NAME|FILE", help="a named grid; --methods and --datasets narrow it")
    again: dict[str, Any] = {"action": "append", "default": []}
    if not sweeping:
        add("--clusters", type=cluster_count, metavar="K|auto", help="default: the number of classes")
        add(
            "--vary",
            type=_varied,
            **again,
            metavar="SETTING=A,B,...",
            help="run each value; several multiply",
        )
    add("--corrupt", **again, metavar="KIND=RATE,...", help=f"{', '.join(KINDS)}; repeatable")
    add("--seeds", type=positive, metavar="N", help="seeds 0 to N-1 (default: 3)")
    add_settings(group)
    add("--effort", choices=["quick", "full"], help="default: full, but quick for the starter suite")
    add("--preset", metavar="NAME|FILE", help="label-tuned settings for each data set, such as `paper`")
    add("--precision", choices=["float32", "bfloat16"], default="float32")
    add_data_options(parser)


def add_resource_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where to run").add_argument
    add("--jobs", type=positive, metavar="N", help="runs at once (default: 1; more for GPUs and tiny runs)")
    add("--threads", type=positive, metavar="N", help="for each run (default: the cores, shared by the jobs)")
    add(
        "--device",
        choices=["auto", "cpu", "cuda"],
        default="auto",
        help="auto: a CUDA GPU if there is one, never Apple's MPS",
    )
    add("--timeout", type=float, metavar="SECONDS", help="for each run")
    add("--max-memory", type=_size, metavar="SIZE", help="for each run, such as 8GB")
    add("--scheduler", metavar="ADDRESS", help="send the runs to this Dask scheduler's workers")


def grid_of(args: argparse.Namespace, **changes: Any) -> "Grid":
    from bench.runner.plan.grid import Grid

    plain = ("methods", "datasets", "suite", "clusters", "seeds", "effort", "preset", "precision", "corrupt")
    given: dict[str, Any] = {name: getattr(args, name) for name in plain}
    vary: dict[str, list[Any]] = {}
    for key, values in getattr(args, "vary", []):
        vary.setdefault(key, []).extend(values)
    given |= {"data_options": data_options(args), "settings": dict(args.set), "vary": vary}
    return Grid(**given | changes)


def resources_of(args: argparse.Namespace, **changes: Any) -> Resources:
    given = {name: value for name, value in vars(args).items() if name in Resources.__dataclass_fields__}
    return Resources(**given | changes)
