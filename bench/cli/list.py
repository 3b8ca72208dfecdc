"""List the methods, data sets, suites or backbones."""

import argparse
import json
import sys
import textwrap
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from bench.errors import InputError
from methods.info import Info

Rows = list[dict[str, Any]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=["methods", "datasets", "suites", "backbones"])
    parser.add_argument("name", nargs="?", help="one method: show its settings and its departures")
    parser.add_argument("--data-dir", type=Path, metavar="DIR", help="where to look for data sets")
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def main(args: argparse.Namespace) -> int:
    from tabulate import tabulate

    if args.name and args.kind != "methods":
        raise InputError(f"only a method can be named here; for a data set try `inspect {args.name}`")
    if args.name:
        return _one_method(args.name, args.json)
    rows, shown = _listing(args.kind, args.data_dir)
    if args.json:
        print("\n".join(map(json.dumps, rows)))
    else:
        cells = [{name: _cell(value) for name, value in row.items()} for row in shown]
        print(tabulate(cells, "keys", disable_numparse=True, maxcolwidths=60))
    return 0


def _listing(kind: str, data_dir: Path | None) -> tuple[Rows, Rows]:
    """In full for `--json`, and the short form."""
    if kind == "methods":
        from methods.catalogue import catalogue, registered

        infos = [entry.info for entry in catalogue().values()]
        infos += filter(None, map(_registered_info, registered()))
        return [asdict(info) for info in infos], [_short_form(info) for info in infos]
    if kind == "suites":
        from bench.locations import SUITES
        from bench.suites import load_suite, shipped

        suites = {name: load_suite(name) for name in shipped(SUITES)}
        rows = [{"name": name, **suite.model_dump(exclude_none=True)} for name, suite in suites.items()]
        return rows, [{"name": name, "title": suite.title} for name, suite in suites.items()]
    if kind == "datasets":
        from bench.data.cards import listing

        rows, shown = listing(data_dir), ("name", "rows", "classes", "views", "ready", "status")
        return rows, [{key: row[key] for key in shown} for row in rows]
    from bench.data.backbones import listing as backbones

    rows = backbones()
    return rows, rows


def _registered_info(name: str) -> Info | None:
    """Under the name that finds it. One broken package must not hide the other methods."""
    from bench.method_lookup import find_method

    try:
        return replace(find_method(name).cls.info, name=name)
    except InputError as error:
        print(f"Left out: {error}", file=sys.stderr)
        return None


def _short_form(info: Info) -> dict[str, Any]:
    views = info.min_views if info.max_views == info.min_views else f"{info.min_views}+"
    return {
        "name": info.name,
        "input": info.inputs + (", class names" if info.uses_class_names else ""),
        "views": f"{info.min_views} to {info.max_views}" if (info.max_views or 0) > info.min_views else views,
        "cost in n": info.cost,
        "predicts": info.inductive,
        "departures": len(info.departures),
        "source": textwrap.shorten(info.source, 60, placeholder="..."),
    }


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


def _one_method(name: str, as_json: bool) -> int:
    from tabulate import tabulate

    from bench.method_lookup import find_method
    from bench.suites import expand

    for reference in expand([name]):
        cls = find_method(reference).cls
        settings = [
            {
                "setting": key,
                "default": field.default,
                "quick": cls.quick.get(key),
                "meaning": field.description,
            }
            for key, field in cls.model_fields.items()
        ]
        if as_json:
            print(json.dumps({**asdict(cls.info), "settings": settings}, default=str))
            continue
        cells = [{key: "" if value is None else str(value) for key, value in row.items()} for row in settings]
        print(f"{cls.info.name}: {cls.info.source}\n")
        print(
            tabulate(cells, "keys", disable_numparse=True, maxcolwidths=70) if cells else "No settings.", "\n"
        )
        for departure in cls.info.departures:
            print(textwrap.fill(departure, 110, initial_indent="- ", subsequent_indent="  "))
    return 0
