import sys
from pathlib import Path

from bench.shadowing import what_hides_methods

if __name__ == "__main__":
    if Path(sys.path[0]) == Path.cwd() and (conflict := what_hides_methods()):
        # Unlike the installed command, `python -m` puts the working folder on the path.
        del sys.path[0]
        if not what_hides_methods():
            print(f"note: `import methods` ignores this folder, as {conflict}.", file=sys.stderr)
    from bench.cli import main

    sys.exit(main())
