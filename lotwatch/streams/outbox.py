"""Outputs are committed with the state that made them. A later commit deletes them, once Kafka has them."""

import asyncio
import time
from collections import deque
from collections.abc import Collection, Iterable
from typing import NamedTuple

from lotwatch.store.base import Store
from lotwatch.store.redis import OUTBOX
from lotwatch.streams.parcels import Parcel, packed, unpacked
from lotwatch.streams.sending import Sender

# Assessments may trail this far, so that a busy machine gives its time to alerts first.
_MOST_BEHIND_SECONDS = 1.0


class _Entry(NamedTuple):
    keys: list[str]
    sent_at: float
    delivery: asyncio.Future[None]


class Outbox:
    """A key is a partition, and the number of the commit."""

    def __init__(self, store: Store, sender: Sender) -> None:
        self._store, self._sender = store, sender
        self._entries: deque[_Entry] = deque()
        self._number = 0

    async def resend(self, partitions: Collection[int]) -> None:
        """Take over these partitions alone, and deliver whatever is stored for them."""
        await self._sender.settle()
        self._entries.clear()
        stored = self._store.load(OUTBOX)
        keys = sorted((key for key in stored if _partition(key) in partitions), key=_number)
        self._number = max(map(_number, keys), default=0)
        await self._send(keys, [parcel for key in keys for parcel in unpacked(stored[key])])
        await self._sender.settle()

    async def catch_up(self) -> None:
        oldest_allowed = time.monotonic() - _MOST_BEHIND_SECONDS
        if overdue := [entry.delivery for entry in self._entries if entry.sent_at < oldest_allowed]:
            await asyncio.wait(overdue)

    def changes(self, parcels: dict[int, list[Parcel]]) -> dict[str, bytes | None]:
        """For the next commit. If that succeeds, `send` the same parcels; if not, `resend`."""
        changes: dict[str, bytes | None] = {}
        while self._entries and self._entries[0].delivery.done():
            entry = self._entries.popleft()
            entry.delivery.result()
            changes |= dict.fromkeys(entry.keys)
        self._number += 1
        return changes | {key: packed(listed) for key, listed in self._keyed(parcels).items()}

    async def send(self, parcels: dict[int, list[Parcel]]) -> None:
        if keyed := self._keyed(parcels):
            await self._send(list(keyed), [parcel for listed in keyed.values() for parcel in listed])

    async def _send(self, keys: list[str], parcels: list[Parcel]) -> None:
        delivery = await self._sender.send(parcels)
        self._entries.append(_Entry(keys, time.monotonic(), delivery))

    def _keyed(self, parcels: dict[int, list[Parcel]]) -> dict[str, list[Parcel]]:
        return {f"{partition}:{self._number}": listed for partition, listed in parcels.items() if listed}


def partitions_of(keys: Iterable[str]) -> set[int]:
    return set(map(_partition, keys))


def _partition(key: str) -> int:
    return int(key.partition(":")[0])


def _number(key: str) -> int:
    return int(key.partition(":")[2])
