"""The signals that ask a process to stop: Ctrl-C, a scheduler's SIGTERM, and a closed terminal."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_STOPS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def handling_stops(handler: Callable[[int, Any], object] | signal.Handlers) -> Iterator[None]:
    """Meanwhile, this handles each that is not ignored. Only the main thread gets signals."""
    with ExitStack() as undo:
        for number in _STOPS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                undo.callback(signal.signal, number, signal.signal(number, handler))
        yield
