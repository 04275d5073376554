"""Making sure that Ctrl-C and the signals to stop do stop the work, and let it clean up."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

_STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def never_swallowed() -> Iterator[None]:
    """Within the block, an interrupt that Python would print and drop is raised at the next call instead.

    Python drops any exception that is raised in a weakref callback or a `__del__`. h5py runs such a callback for
    every object that it frees, so a signal's handler often runs inside one.
    """
    if threading.current_thread() is not threading.main_thread():  # no other thread runs signal handlers
        yield
        return
    previous = sys.unraisablehook

    def hook(dropped: Any) -> None:
        interrupt = dropped.exc_value
        if not isinstance(interrupt, KeyboardInterrupt | SystemExit):
            previous(dropped)
            return

        def raise_at_call(_frame: FrameType, event: str, _argument: object) -> None:
            if event in ("call", "c_call"):
                raise interrupt  # which also removes this profile function

        sys.setprofile(raise_at_call)  # a hook cannot raise: that would be dropped too

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = previous


@contextmanager
def exit_on_signals() -> Iterator[None]:
    """A scheduler's time limit or a closed terminal unwinds the block as Ctrl-C does. For a process of our own."""

    def leave(number: int, _: FrameType | None) -> None:
        for other in handled:  # a closing terminal signals twice, and the second must not cut the clean-up short
            signal.signal(other, lambda *_: None)
        sys.exit(128 + number)

    handled = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]  # not under nohup
    with never_swallowed():
        for number in handled:
            signal.signal(number, leave)
        try:
            yield
        finally:
            for number in handled:
                signal.signal(number, signal.SIG_DFL)


def stop_with_caller(pipe: Connection) -> None:
    """Makes a worker process get SIGTERM when the pipe closes, as it does if the caller ends, even by `kill -9`."""

    def watch() -> None:
        pipe.poll(None)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the caller too
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def stop_requests(on_request: Callable[[], object]) -> Iterator[None]:
    """Ctrl-C and SIGTERM only make a request, which the work can answer in its own time. A second Ctrl-C is raised."""
    requested = False

    def request(number: int, _: FrameType | None) -> None:
        nonlocal requested
        if requested and number == signal.SIGINT:
            raise KeyboardInterrupt
        requested = True
        on_request()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    with ExitStack() as stack:
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, request))
        yield
