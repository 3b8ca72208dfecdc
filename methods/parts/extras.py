"""Methods that run through a library which may not be installed."""

from importlib import import_module
from importlib.util import find_spec
from typing import ClassVar

from methods.base import Declined, Method, Task


class FromLibrary(Method):
    """Without its libraries, such a method is skipped with a reason."""

    libraries: ClassVar[tuple[str, ...]] = ()
    """The modules that `fit` imports."""
    extra: ClassVar[str | None] = None
    """The extra of this project that installs them."""

    def check(self, task: Task) -> None:
        for package in (module.partition(".")[0] for module in self.libraries):
            if find_spec(package) is None:
                if self.extra is None:
                    raise Declined(f"needs the package {package}")
                raise Declined(f"needs the extra {self.extra}: in a clone, pip install '.[{self.extra}]'")
        super().check(task)
        # Importing now keeps it out of the fit's time and memory, and any torch that it brings gets seeded.
        for module in self.libraries:
            import_module(module)
