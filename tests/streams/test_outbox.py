"""The outbox on real Kafka and Redis, with a courier that delivers only when the test says so."""

import asyncio
from concurrent.futures import Executor, Future

import pytest

from lotwatch.errors import LotwatchError
from lotwatch.store.redis import OUTBOX
from lotwatch.streams.layout import Layout
from lotwatch.streams.outbox import Outbox
from lotwatch.streams.parcels import parcels_of
from lotwatch.streams.sending import Sender
from lotwatch.streams.topics import ensure_topics
from tests.plant import Plant
from tests.streams.site import PARTITIONS, milk

LARGE = 300


class HeldCourier(Executor):
    def __init__(self):
        self.jobs = asyncio.Queue()

    def submit(self, fn, /, kafka, queues):
        job = Future()
        if queues:
            self.jobs.put_nowait((job, [parcel for listed in queues.values() for parcel in listed]))
        else:
            job.set_result({})
        return job

    async def deliver(self):
        """The sizes of the parcels in its next job."""
        job, parcels = await self.jobs.get()
        job.set_result({})
        return [len(parcel.records()) for parcel in parcels]


@pytest.fixture
def on_outbox(site):
    async def run(scenario):
        courier, plant = HeldCourier(), Plant()
        sender = Sender(site.kafka, Layout(site.kafka, ensure_topics(site.kafka, PARTITIONS)), courier)
        outbox = Outbox(site.store, sender)

        async def commit(*messages):
            parcels = {0: parcels_of(plant.send(*messages))}
            site.store.commit({OUTBOX: outbox.changes(parcels)})
            await outbox.send(parcels)

        await sender.start()
        async with asyncio.timeout(60):
            await scenario(commit, courier, sender)
        await sender.stop()

    return lambda scenario: asyncio.run(run(scenario))


def test_alerts_overtake_assessments_which_keep_their_order_and_stay_stored(site, on_outbox):
    async def scenario(commit, courier, sender):
        await commit(*map(milk, range(LARGE)))
        await commit(milk("bad", protein=2.5))
        await commit(milk("a"), milk("b"))
        assert site.read("alerts", sample_id="bad")
        assert site.tail("assessments").length() == 0
        assert len(site.store.load(OUTBOX)) == 3

        assert await courier.deliver() == [LARGE]
        waiting = await courier.jobs.get()
        await commit()
        assert len(site.store.load(OUTBOX)) == 2
        courier.jobs.put_nowait(waiting)
        assert await courier.deliver() == [1, 2]
        await sender.settle()
        await commit()
        assert site.store.load(OUTBOX) == {}

    on_outbox(scenario)


def test_the_next_owner_sends_what_is_stored_in_order_and_leaves_other_partitions(site, on_outbox):
    async def scenario(commit, courier, sender):
        await commit(*map(milk, range(LARGE)))
        for size in range(1, 12):
            await commit(*(milk(f"{size}-{at}") for at in range(size)))
        site.store.commit({OUTBOX: {"10:1": b"another worker's"}})
        await courier.deliver(), await courier.deliver()

        successor = Outbox(site.store, sender)
        _, sizes = await asyncio.gather(successor.resend({0, 1}), courier.deliver())
        assert sizes == [LARGE, *range(1, 12)]
        site.store.commit({OUTBOX: successor.changes({})})
        assert list(site.store.load(OUTBOX)) == ["10:1"]

    on_outbox(scenario)


def test_assessments_that_kafka_refuses_stop_the_next_commit(site, on_outbox):
    async def scenario(commit, courier, sender):
        await commit(*map(milk, range(LARGE)))
        job, _ = await courier.jobs.get()
        job.set_exception(LotwatchError("too large"))
        await asyncio.gather(sender.settle(), return_exceptions=True)
        with pytest.raises(LotwatchError, match="too large"):
            await commit(milk("next"))
        assert len(site.store.load(OUTBOX)) == 1

    on_outbox(scenario)
