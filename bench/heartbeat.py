"""A sign of life from work that reports no progress of its own."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

SILENCE_SECONDS = 4.0
WAKE_SECONDS = 0.2
"""On Windows, Ctrl-C does not end a wait without a limit."""
log = logging.getLogger(__name__)
_under_way: list[str] = []


class _LastMessage(logging.Filter):
    """Notes when the handlers that it is put on last wrote."""

    at = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        self.at = time.monotonic()
        return True


@contextmanager
def working(text: str) -> Iterator[None]:
    """Log `text`, with the time taken, whenever the log has been silent for a while. The innermost speaks."""
    start, done, last = time.monotonic(), threading.Event(), _LastMessage()
    handlers = list(logging.getLogger("bench").handlers)

    def beat() -> None:
        last.at = start
        while not done.wait(last.at + SILENCE_SECONDS - time.monotonic()):
            if time.monotonic() - last.at >= SILENCE_SECONDS:
                last.at = time.monotonic()
                log.info("%s (%.0f s)", _under_way[-1], last.at - start)

    _under_way.append(text)
    thread = threading.Thread(target=beat, daemon=True)
    outermost = len(_under_way) == 1
    if outermost:
        for handler in handlers:
            handler.addFilter(last)
        thread.start()
    try:
        yield
    finally:
        if outermost:
            done.set()
            thread.join()
            for handler in handlers:
                handler.removeFilter(last)
        _under_way.remove(text)
