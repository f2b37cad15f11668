"""The commit order. State takes each input exactly once, and outputs arrive at least once."""

import asyncio
import gc
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from secrets import token_hex

from lotwatch.errors import LotwatchError, StoreError
from lotwatch.monitor.metrics import Metrics
from lotwatch.monitor.monitor import Monitor
from lotwatch.store.base import Changes
from lotwatch.store.redis import OFFSETS, OUTBOX, TOKENS, Fenced, RedisStore
from lotwatch.streams.connection import Kafka
from lotwatch.streams.layout import Layout
from lotwatch.streams.outbox import Outbox, partitions_of
from lotwatch.streams.parcels import Parcel, parcels_of
from lotwatch.streams.positions import Held, Loss, Place, Position, read_positions, resume, written
from lotwatch.streams.routing import Fetched, Router
from lotwatch.streams.sending import Sender
from lotwatch.streams.topics import INPUTS, partition_of

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_RETRY_SECONDS = 1.0
_COUNT = "partitions"  # Kept beside the tokens: how many partitions the products are shared between.

# Called when only waiting for Redis and Kafka is left, with where the next poll starts if all goes well.
ReadAhead = Callable[[dict[Place, Position]], None]


class Pipeline:
    """Owns some partitions, each across all the input topics."""

    def __init__(
        self,
        kafka: Kafka,
        layout: Layout,
        store: RedisStore,
        sender: Sender,
        make_monitor: Callable[[Callable[[str], bool]], Monitor],
        *,
        recover: bool,
    ) -> None:
        self._kafka, self._store, self._recover = kafka, store, recover
        self.layout, self.topics = layout, layout.topics
        self._tokens: dict[int, bytes] = {}
        self._outbox = Outbox(store, sender)
        self._last_tick = 0.0
        self.monitor = make_monitor(lambda product: self._owner(product) in self._tokens)
        self.metrics = Metrics(self.monitor)
        self.sender = sender
        self.router = Router(self.monitor, kafka, self.topics, self.note_progress)
        self.positions: dict[Place, Position] = {}  # As committed.
        self.loaded = False
        self.lock = asyncio.Lock()
        self.last_progress = time.monotonic()
        self.trouble: str | None = None

    @property
    def partition_count(self) -> int:
        return self.topics[INPUTS[0]].partitions

    def note_progress(self) -> None:
        """Within a batch. Many new products in one batch each wait for a first fit, and that is not stuck."""
        if self.trouble is None:
            self.last_progress = time.monotonic()

    def note_round(self) -> None:
        self.trouble, self.last_progress = None, time.monotonic()
        self.metrics.progress.set(time.time())

    async def load(
        self,
        partitions: set[int],
        mirrored: dict[Place, Position],
        ask_kafka: Callable[[], Awaitable[dict[Place, Held]]],
    ) -> None:
        """Start from what is stored, and send the outputs that its last commits may not have."""
        self.loaded = False
        self.topics = self.router.topics = self.layout.topics
        try:
            # Tokens first: whatever another worker commits after this fences the next commit here.
            while not self._take_tokens(partitions):
                await self._share_out_again()
            stored = read_positions(self._store, partitions)
            await self._outbox.resend(partitions)
            self.monitor.reload()
            gc.collect()  # The products that were dropped hold cycles, and collections are otherwise rare.
            await self._resume(stored, mirrored, await ask_kafka())
        except StoreError as error:
            await self._back_off(error)
        else:
            self.loaded = True

    async def process(self, poll: dict[Place, Fetched], read_ahead: ReadAhead = lambda _: None) -> None:
        if not self.loaded or not all(self._continues(place, fetched) for place, fetched in poll.items()):
            return
        moved = {place: Position(self.topics[place[0]].id, fetched.end) for place, fetched in poll.items()}
        try:
            # 1. Work in memory.
            parcels = self._work(poll)
            read_ahead(self.positions | moved)
            # 2. Wait if earlier outputs are far behind, since they stay in the store until they arrive.
            await self._outbox.catch_up()
            # 3. Commit state, offsets and outputs at once, unless another worker has got there first.
            self._commit(self.positions | moved, {partition for _, partition in poll}, parcels)
        except StoreError as error:
            await self._back_off(error)
            return
        # 4. Send the outputs. Alerts have then arrived, and assessments may still be on their way.
        await self._outbox.send(parcels)
        if sent := [fetched.oldest for fetched in poll.values() if fetched.offsets]:
            self.metrics.latency.observe(time.time() - min(sent))
        self.note_round()

    def _owner(self, product: str) -> int:
        return partition_of(product, self.partition_count)

    def _continues(self, place: Place, fetched: Fetched) -> bool:
        return self.positions.get(place) == (self.topics[place[0]].id, fetched.start)

    def _read_tokens(self, partitions: set[int]) -> dict[int, bytes]:
        tokens = self._store.read(TOKENS, list(map(str, partitions)))
        return {partition: token or b"" for partition, token in zip(partitions, tokens, strict=True)}

    def _stored_count(self) -> int:
        return int(self._store.read(TOKENS, [_COUNT])[0] or 0)

    def _take_tokens(self, partitions: set[int]) -> bool:
        """They fence only workers that agree on which partition owns a product."""
        self._tokens = self._read_tokens(partitions)
        return self._stored_count() == self.partition_count

    async def _share_out_again(self) -> None:
        """The number of partitions has changed. State is kept by product, so it only needs new tokens."""
        before, count = self._stored_count(), self.partition_count
        gone = self._read_tokens(set(range(count, before)))
        await self._outbox.resend(gone)
        changes: Changes = {OUTBOX: self._outbox.changes({}), OFFSETS: dict.fromkeys(map(str, gone))}
        changes[TOKENS] = dict.fromkeys(map(str, range(count)), token_hex(8).encode())
        changes[TOKENS][_COUNT] = b"%d" % count
        self._store.commit_fenced(changes, {str(partition): token for partition, token in gone.items()})
        if before not in (0, count):
            log.info("products are now shared between %d partitions, not %d", count, before)

    async def _resume(
        self, stored: dict[Place, Position], mirrored: dict[Place, Position], held: dict[Place, Held]
    ) -> None:
        """A loss is passed only in the commit that stores its alert."""
        positions, losses = {}, defaultdict[int, list[Loss]](list)
        for place, bounds in sorted(held.items()):
            name = f"{self._kafka.topic(place[0])} partition {place[1]}"
            processed = mirrored.get(place), self.positions.get(place)
            positions[place], found = resume(name, bounds, stored.get(place), processed)
            for loss in found:
                if loss.remedy and not self._recover:
                    raise LotwatchError(f"{loss.text}. {loss.remedy}")
                log.error("going on, with an alert: %s", loss.text)
                losses[place[1]].append(loss)
        for partition, listed in losses.items():
            self.router.report(partition, listed)
        parcels = self._tick() if losses else {}
        self._commit(positions, {p[1] for p in positions if positions[p] != stored.get(p)}, parcels)
        await self._outbox.send(parcels)

    def _tick(self) -> dict[int, list[Parcel]]:
        self._last_tick = time.monotonic()
        # An idle worker commits nothing, and must still notice an emptied Redis or another's late commit.
        if self._read_tokens(set(self._tokens)) != self._tokens:
            raise Fenced
        parcels: dict[int, list[Parcel]] = defaultdict(list)
        for parcel in parcels_of(self.monitor.tick()):
            parcels[self._owner(parcel.product)].append(parcel)
        return parcels

    def _work(self, poll: dict[Place, Fetched]) -> dict[int, list[Parcel]]:
        parcels = self._tick() if time.monotonic() - self._last_tick >= _TICK_SECONDS else defaultdict(list)
        for topic, partition in sorted(poll, key=lambda place: INPUTS.index(place[0])):
            parcels[partition] += self.router.take(topic, partition, poll[topic, partition])
        return parcels

    def _commit(
        self, positions: dict[Place, Position], moved: set[int], parcels: dict[int, list[Parcel]]
    ) -> None:
        changed = {self._owner(product) for product in self.monitor.touched}
        changes, outputs = self.monitor.drain(), self._outbox.changes(parcels)
        partitions = changed | moved | parcels.keys() | partitions_of(outputs)
        if partitions or changes:
            changes |= {OFFSETS: written(positions, moved), OUTBOX: outputs}
            token = self._store.commit_fenced(changes, {str(p): self._tokens[p] for p in partitions})
            self._tokens |= dict.fromkeys(partitions, token)
        self.positions = positions

    async def _back_off(self, error: StoreError) -> None:
        log.warning("%s; reading the stored state again", error)
        self.loaded, self.trouble = False, str(error)
        await asyncio.sleep(_RETRY_SECONDS)
