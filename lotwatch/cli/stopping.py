"""How a command that keeps running is stopped: cleanly at Ctrl-C or SIGTERM, and at once at a second."""

import signal
from threading import Event

from lotwatch.cli.options import say

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def stop_on_signal(stop: Event) -> None:
    def handle(*_: object) -> None:
        stop.set()
        for number in _SIGNALS:
            signal.signal(number, signal.SIG_DFL)

    for number in _SIGNALS:
        signal.signal(number, handle)


def wait_for_signal(message: str) -> None:
    """The message is said only once a signal will stop cleanly."""
    stop = Event()
    stop_on_signal(stop)
    say(message)
    while not stop.wait(1):
        pass
