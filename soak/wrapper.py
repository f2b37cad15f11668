"""`lotwatch worker`, patched from outside so that it can be told to fail at a chosen point.

It warms up, then waits for a file `join` in its folder before it touches Kafka's group, so that a spare
starts at once. A file `order` holds "POINT ACTION", which is carried out once. With a file `quick`, as in
the tests, it does not warm up and its timeouts are short.
"""

import asyncio
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lotwatch.cli import main

ORDER, JOIN, QUICK = Path("order"), Path("join"), Path("quick")
WARM = "warm, and waiting to join"


def _raise(error: type[BaseException]) -> None:
    raise error("injected fault")


ACTIONS: dict[str, Callable[[], object]] = {
    "kill": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "freeze": lambda: os.kill(os.getpid(), signal.SIGSTOP),
    "hang": lambda: time.sleep(3600),
    "raise": lambda: _raise(RuntimeError),
    "vanish": lambda: _raise(asyncio.CancelledError),
}
# In the order in which a batch passes them.
COMMIT_ORDER = ("fetched", "mid-work", "before-commit", "after-commit", "mid-send", "after-send")


def reach(point: str) -> None:
    if ORDER.exists() and (order := ORDER.read_text().split())[0] == point:
        ORDER.unlink()
        print(f"injecting {order[1]} at {point}", file=sys.stderr, flush=True)
        ACTIONS[order[1]]()


def _around(owner: Any, name: str, before: str = "", after: str = "", when: Any = lambda *_: True) -> None:
    original = getattr(owner, name)

    def plain(*arguments: Any) -> Any:
        chosen = when(*arguments)
        if chosen and before:
            reach(before)
        result = original(*arguments)
        if chosen and after:
            reach(after)
        return result

    async def awaited(*arguments: Any) -> None:
        chosen = when(*arguments)
        if chosen and before:
            reach(before)
        await original(*arguments)
        if chosen and after:
            reach(after)

    setattr(owner, name, awaited if asyncio.iscoroutinefunction(original) else plain)


def patch() -> None:
    from lotwatch.detectors.refits import Refits
    from lotwatch.monitor.monitor import Monitor
    from lotwatch.store.redis import OUTBOX, RedisStore
    from lotwatch.streams import layout, polling, worker
    from lotwatch.streams.pipeline import Pipeline
    from lotwatch.streams.sending import Producer

    def has_outputs(_: Any, changes: Any, *rest: Any) -> bool:
        return any(changes.get(OUTBOX, {}).values())

    _around(Pipeline, "process", "fetched", "after-send", lambda _, poll, *rest: poll)
    _around(Monitor, "step", after="mid-work")
    _around(RedisStore, "commit_fenced", "before-commit", "after-commit", has_outputs)
    _around(Producer, "_send", after="mid-send")
    _around(Refits, "_submit", after="training")
    _around(Refits, "_use", after="model-swap", when=lambda refits, new: new and hasattr(refits, "fitted"))
    if QUICK.exists():
        layout.PATIENCE_SECONDS, polling.SESSION_SECONDS = 6, 3
    warm_up = worker.warm_up

    def warm_up_and_wait(*arguments: Any) -> None:
        if not QUICK.exists():
            warm_up(*arguments)
        print(WARM, file=sys.stderr, flush=True)
        while not JOIN.exists():
            time.sleep(0.05)

    worker.warm_up = warm_up_and_wait  # type: ignore[assignment]


def run() -> None:
    patch()
    main()
