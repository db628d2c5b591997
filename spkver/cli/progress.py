"""Telling the user what a slow command is doing, on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

QUIET_SECONDS = 1.0


class _Steps(logging.Handler):
    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__(logging.INFO)
        self.show = show

    def emit(self, record: logging.LogRecord) -> None:
        self.show(record.getMessage())


@contextmanager
def showing_steps() -> Iterator[None]:
    """Show each step that is logged: beside a spinner, or as lines if there is no terminal."""
    started, logger = time.monotonic(), logging.getLogger("spkver")

    def print_if_slow(step: str) -> None:
        if time.monotonic() - started > QUIET_SECONDS:
            print(step, file=sys.stderr, flush=True)

    with ExitStack() as stack:
        handler = _Steps(print_if_slow)
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            spinner = stack.enter_context(Console(stderr=True).status(""))
            handler = _Steps(lambda step: spinner.update(Text(step)))
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        yield
