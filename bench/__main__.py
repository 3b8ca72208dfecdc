import sys
from pathlib import Path

if __name__ == "__main__":
    if Path("methods.py").exists() and Path(sys.path[0]) == Path.cwd():
        # `python -m` puts the working folder first, where that file would hide our package of its name.
        sys.path.append(sys.path.pop(0))
        print(
            "note: `import methods` means this package, not the methods.py here; "
            "name a class of yours as methods.py:Class.",
            file=sys.stderr,
        )
    from bench.cli import main

    sys.exit(main())
