"""Stop a suite's regular expression or schema that would run for ever on some text.

Both can take exponential time, and both may have arrived with a stranger's results.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NoReturn

from harness.base import limits
from harness.base.errors import HarnessError


class TooSlow(HarnessError):
    """Not BadInput, which `check` and `verify` note and pass: the next case would be as slow."""


@contextmanager
def deadline(what: str) -> Iterator[None]:
    """Raise TooSlow after too much processor time, so that a slow machine changes no grade.

    Only a signal interrupts `re`. Windows, and threads other than the main one, go unguarded.
    """
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return
    _listen()
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.MATCH_SECONDS)
    try:
        yield
    except TooSlow:
        raise TooSlow(
            f"{what} took more than the limit of {limits.MATCH_SECONDS} seconds on one value. "
            "Look for nested repetition, such as (a+)+, and simplify it."
        ) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@cache  # setting a handler costs as much as checking a small answer
def _listen() -> None:
    def expired(*_: Any) -> NoReturn:
        raise TooSlow

    signal.signal(signal.SIGVTALRM, expired)
