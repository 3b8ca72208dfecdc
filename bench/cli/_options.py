"""Options that several commands share."""

import argparse
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.grouping import listed
from bench.locations import DEFAULT_RESULTS

names = listed


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of 1 or more, got {text!r}")
    return int(text)


def cluster_count(text: str) -> int | str:
    with suppress(ValueError):
        return "auto" if text.lower() == "auto" else int(text)
    raise argparse.ArgumentTypeError(f"expected a whole number or auto, got {text!r}")


def setting_value(text: str) -> Any:
    """JSON, or else text."""
    literal = {"true": "true", "false": "false", "none": "null"}.get(text.lower(), text)
    with suppress(ValueError):
        return json.loads(literal)
    return text


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not (key and equals):
        raise argparse.ArgumentTypeError(f"expected METHOD.SETTING=VALUE, got {text!r}")
    return key, setting_value(value)


def add_settings(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument(
        "--set", type=_setting, action="append", default=[], metavar="METHOD.SETTING=VALUE", help="repeatable"
    )


def add_results(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--results", type=Path, default=DEFAULT_RESULTS, metavar="DIR", help="default: %(default)s"
    )


def add_tracking_uri(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tracking-uri",
        default=os.environ.get("MLFLOW_TRACKING_URI"),
        metavar="URI",
        help="an MLflow server to log to as well (default: MLFLOW_TRACKING_URI)",
    )
