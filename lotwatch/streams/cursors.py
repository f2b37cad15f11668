"""The partitions that aiokafka's consumer holds, and reading them from given offsets.

Every coroutine here runs on the consumer's own thread.
"""

import asyncio
from itertools import product
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from lotwatch.errors import LotwatchError
from lotwatch.streams.expansion import Expansion
from lotwatch.streams.positions import Held, Place, Position
from lotwatch.streams.routing import Fetched
from lotwatch.streams.topics import INPUTS, Topic

_MOST_RECORDS = 32_768  # More than a fetch usually holds, so that the next comes while this one is scored.
_POLL_MILLISECONDS = 500
_ASK_SECONDS = 5.0


class Cursors:
    def __init__(self, consumer: AIOKafkaConsumer) -> None:
        self._consumer, self._expansion = consumer, Expansion()
        self._assignment: Any = None  # aiokafka's own, which a rebalance replaces.
        self.partitions: dict[Place, TopicPartition] = {}
        self.in_backlog = False  # Whether the last fetch left records behind.
        # Two reads at once would each move the other's place, and records would be skipped.
        self._reading = asyncio.Lock()
        self._fetcher, self._may_fetch = consumer._fetcher, False
        self._plan_fetches = self._fetcher._get_actions_per_node
        self._fetcher._get_actions_per_node = self._plan_if_wanted

    def _plan_if_wanted(self, assignment: Any) -> Any:
        """Holds aiokafka's fetching back, at less cost than pausing each partition.

        While fetched records wait, it would ask for the empty partitions alone. The broker holds that
        request for half a second, and the busy partition cannot be fetched until it is answered.
        """
        if self._may_fetch and not self._fetcher._records:
            return self._plan_fetches(assignment)
        return [], {}, None, False, []

    async def take_assignment(self, partition_count: int) -> bool:
        """False for one that was made while the topics were being changed. Another will follow."""
        self._consumer._coordinator.check_errors()
        assignment = self._consumer._subscription.subscription.assignment
        if assignment is None or not assignment.active:
            return False
        self._assignment, self.partitions = assignment, {_place(tp): tp for tp in assignment.tps}
        existing = {partition for _, partition in self.partitions if partition < partition_count}
        return self.partitions.keys() == set(product(INPUTS, existing))

    def lag(self, positions: dict[Place, Position]) -> int:
        """How many records lay past these positions at the last fetch."""
        ends = {place: self._assignment.state_value(tp).lso or 0 for place, tp in self.partitions.items()}
        return sum(max(end - positions[place].offset, 0) for place, end in ends.items())

    async def ask_mirrored(self) -> dict[Place, Position]:
        async with asyncio.timeout(_ASK_SECONDS):
            found = await self._consumer._coordinator.fetch_committed_offsets(list(self._assignment.tps))
        return {_place(tp): Position(entry.metadata, entry.offset) for tp, entry in found.items()}

    async def mirror(self, moved: dict[Place, Position]) -> None:
        offsets = {self.partitions[place]: (at.offset, at.topic_id) for place, at in moved.items()}
        async with asyncio.timeout(_ASK_SECONDS):
            await self._consumer.commit(offsets)

    async def ask_held(self, topics: dict[str, Topic]) -> dict[Place, Held]:
        listed = list(self._assignment.tps)
        async with asyncio.timeout(_ASK_SECONDS):
            firsts, ends = await asyncio.gather(
                self._consumer.beginning_offsets(listed), self._consumer.end_offsets(listed)
            )
        return {p: Held(topics[p[0]].id, firsts[tp], ends[tp]) for p, tp in self.partitions.items()}

    async def fetch(self, wanted: dict[Place, Position]) -> dict[Place, Fetched] | None:
        """None where the assignment has ended, or Kafka no longer holds a position: then start over."""
        async with self._reading:
            assignment, partitions = self._assignment, self.partitions
            if not assignment.active or partitions.keys() != wanted.keys():
                return None
            for place, tp in partitions.items():
                if assignment.state_value(tp)._position != wanted[place].offset:
                    self._consumer.seek(tp, wanted[place].offset)
            self._may_fetch = True
            self._fetcher._notify(self._fetcher._wait_consume_future)
            records = await self._poll()
            if records is None or not assignment.active:
                return None
            fetched = {}
            for place, tp in partitions.items():
                # It also moves past transaction markers, which retention must not seem to have taken.
                if (end := assignment.state_value(tp).position) != wanted[place].offset:
                    listed = records.get(tp, ())
                    fetched[place] = Fetched(
                        wanted[place].offset,
                        end,
                        [record.offset for record in listed],
                        [record.value for record in listed],
                        listed[0].timestamp / 1000 if listed else 0,
                        self._expansion.refused.get(tp, ()),
                    )
            self.in_backlog = any(
                (assignment.state_value(partitions[p]).lso or 0) > f.end for p, f in fetched.items()
            )
            # aiokafka would ask again at once, and the next poll would be only what had come by now.
            self._may_fetch = self.in_backlog
            return fetched

    async def _poll(self) -> dict[TopicPartition, list[Any]] | None:
        self._expansion.start_poll()
        try:
            return await self._consumer.getmany(timeout_ms=_POLL_MILLISECONDS, max_records=_MOST_RECORDS)
        except (NoOffsetForPartitionError, OffsetOutOfRangeError):
            return None
        except KafkaError as error:
            advice = "check the broker's log, and that this user may read the input topics and join the group"
            raise LotwatchError(f"cannot read from Kafka: {error!r}; {advice}") from error


def _place(tp: TopicPartition) -> Place:
    return tp.topic.rpartition(".")[2], tp.partition
