"""The command line. Each public module here is a command: its docstring, `add_arguments` and `main`.

Commands import what is heavy inside `main`, so that `--help` stays instant.
"""

import argparse
import atexit
import errno
import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.cli._terminal import HarmlessFormatter, harmless
from bench.errors import InputError
from bench.shadowing import what_hides_methods


def build_parser(only: str = "") -> argparse.ArgumentParser:
    """If `only` names a command, the others are left out, and so is all that they import."""
    parser = argparse.ArgumentParser(
        prog="multiview-bench" if Path(sys.argv[0]).stem == "multiview-bench" else "python -m bench",
        description="A label-blind benchmark for multiview clustering.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    names = [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]
    for name in [only] if only in names else names:
        command = importlib.import_module(f"{__name__}.{name}")
        # Abbreviated flags would break in scripts as soon as a similar flag is added.
        own = commands.add_parser(name, help=command.__doc__, description=command.__doc__, allow_abbrev=False)
        command.add_arguments(own)
        own.set_defaults(command=command.main)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:
        _spare_the_collector()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows writes redirected output in a code page, which lacks most letters.
            stream.reconfigure(errors="backslashreplace")
    if conflict := what_hides_methods():
        print(f"error: {conflict}", file=sys.stderr)
        return 2
    argv = sys.argv[1:] if argv is None else argv
    args = build_parser(*argv[:1]).parse_args(argv)
    messages = logging.getLogger("bench")
    messages.setLevel(logging.INFO)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(HarmlessFormatter())
    messages.addHandler(handler)
    try:
        return args.command(args)
    except (InputError, OSError) as error:
        if _reader_has_gone(error):
            # Python's last flush would complain of it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        print(harmless(f"error: {error}"), file=sys.stderr)
        return 2
    except MemoryError as error:
        print(f"error: not enough memory. {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nStopped. Finished work is kept; repeat the same command to go on.", file=sys.stderr)
        return 130
    finally:
        messages.removeHandler(handler)


def _spare_the_collector() -> None:
    """As the process's own program. Walking the libraries' objects takes a fifth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _reader_has_gone(error: Exception) -> bool:
    """As `head` does. Windows calls a write to a closed pipe an invalid argument."""
    invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (invalid and sys.platform == "win32")
