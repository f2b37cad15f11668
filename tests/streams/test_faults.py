"""The short soak: each kind of fault once, under load, checked against the ledger of what was published."""

import json
import time
from contextlib import suppress
from urllib.error import HTTPError

import psutil
import pytest

from devstack import Kafka, Redis, wait_until
from lotwatch.streams.health import STUCK
from lotwatch.streams.parcels import unpacked
from lotwatch.streams.topics import INPUTS, admin, describe, partition_of
from soak.faults import FAULTS
from soak.fleet import Fleet
from soak.rig import Rig
from soak.wrapper import COMMIT_ORDER
from tests.streams.site import milk

SHORT_SET = [
    *(f"kill -9 {point}" for point in COMMIT_ORDER),
    "worker frozen before its commit",
    "worker leaves, another joins",
    "Redis killed",
    "Redis out of memory",
    "Kafka killed",
]


def test_nothing_is_lost_or_counted_twice_through_faults(own, namespace):
    with Fleet(own(Kafka()), own(Redis()), namespace, spares=1) as fleet, Rig(fleet, 10, seed=1) as rig:
        fleet.add(), fleet.add()
        rig.load.rate = 100
        for name in SHORT_SET:
            FAULTS[name][0](rig)
        assert rig.audit() == []
        assert rig.outputs.repeats > 0
        assert rig.load.ledger.failing

        # The audit can fail.
        del rig.outputs.assessments[min(rig.load.ledger.failing)]
        rig.outputs.alerts.clear()
        rig.load.ledger.repeats["raw-milk/plant-0"] += 1
        rig.load.ledger.uncertain.clear()
        report = "\n".join(rig.audit())
        for fault in ("no assessment", "no alert", "never sent", "each sample once", "count of duplicates"):
            assert fault in report


def test_partitions_can_be_added_under_load(kafka, redis_server, namespace):
    with Fleet(kafka, redis_server, namespace) as fleet, Rig(fleet, 30, seed=2) as rig:
        workers = fleet.add(), fleet.add()
        rig.load.rate = 100
        rig.scoring()
        with admin(rig.kafka) as client:
            for name in INPUTS:
                client.create_partitions({rig.kafka.topic(name): 17})
                rig.pause(0.2, 0.4)
        wait_until(
            lambda: sorted(p for w in workers for p in w.partitions) == list(range(17)), "17 partitions"
        )
        rig.scoring()
        # Records that are sent on to a new owner may be sent twice.
        rig.load.ledger.uncertain.update(rig.load.ledger.products)
        assert rig.audit() == []


def test_a_publisher_notices_added_partitions(site):
    product = next(name for n in range(99) if partition_of(name := f"raw-milk/{n}", 5) == 4)
    site.admin.create_partitions({site.kafka.topic("results"): 5})
    added = site.partition()._replace(partition=4)
    wait_until(lambda: describe(site.admin, site.kafka)["results"].partitions == 5, "the partitions")

    def reaches_it():
        site.send(milk(1, product))
        return site.admin.list_partition_offsets({added: -1})[added].offset

    assert wait_until(reaches_it, "a record on the new partition", 60)


def test_redis_fails_on_the_fifth_of_nine_results(kafka, own, site_on):
    redis = own(Redis())
    site = site_on(kafka, redis)
    worker = site.fleet.add()
    site.send(*map(milk, range(1, 5)))
    site.read("assessments", 4)
    worker.order("before-commit", "freeze")
    site.send(milk(5, protein=2.5))
    worker.wait_for_order()
    redis.kill()
    site.send(*map(milk, range(6, 10)))
    wait_until(lambda: worker.resume() or "cannot use Redis" in worker.output(), "the commit to fail")
    assert site.tail("alerts").length() == 0
    redis.start()
    assert [record["id"] for record in site.read("assessments", 9)] == list("123456789")
    assert [(alert["sample_id"], alert["level"]) for alert in site.read("alerts")] == [("5", "high")]
    assert (sum(site.tally().levels), site.tally().duplicates) == (9, 0)


def test_a_poll_that_was_read_ahead_is_dropped_with_the_batch_before_it(kafka, own, site_on):
    site = site_on(kafka, own(Redis()))
    count = 3000  # Padded, so that the backlog takes six fetches.
    for number in range(count):
        message = milk(number, protein=3.3 if number % 100 else 2.5)
        site.publisher.send_bytes("results", "raw-milk", json.dumps(message).encode().ljust(8000))
    site.publisher.flush()
    worker = site.fleet.spare()
    site.fleet.workers.append(worker)
    worker.order("before-commit", "freeze")
    worker.join().wait_for_order()

    # Its commit is refused, with the next poll already in hand.
    site.store.client.config_set("maxmemory", 1)
    wait_until(lambda: worker.resume() or "maxmemory" in worker.output(), "the commit to fail")
    worker.order("after-commit", "freeze")
    site.store.client.config_set("maxmemory", 0)
    worker.wait_for_order()

    # Another takes the partition, moves it on and dies. The first wakes with a poll that is now behind.
    other = site.fleet.spare()
    other.order("after-send", "kill")
    other.release().wait_for_exit()
    wait_until(lambda: worker.resume() or sum(site.tally().levels) >= count, "the backlog")

    assessed = site.read("assessments", count)
    assert sorted(int(record["id"]) for record in assessed) == list(range(count))
    assert (sum(site.tally().levels), site.tally().duplicates) == (count, 0)
    assert len(site.read("alerts", count // 100, kind="limits")) == count // 100


@pytest.mark.parametrize("dies", ["worker", "courier"])
def test_assessments_on_their_way_through_the_second_process_are_not_lost(site, dies):
    worker = site.fleet.add()
    [courier] = worker.side_processes()
    courier.suspend()
    worker.pause()
    site.send(*(milk(number, protein=2.5 if number == 7 else 3.3) for number in range(2000)))
    worker.resume()
    assert site.read("alerts", sample_id="7")
    wait_until(
        lambda: any(one.columns for box in site.store.load("outbox").values() for one in unpacked(box)),
        "columns",
    )
    time.sleep(2)  # Assessments are now too far behind for the worker to go on.
    committed = sum(site.tally().levels)
    site.send(milk(2000))
    time.sleep(2)
    assert sum(site.tally().levels) == committed > site.tail("assessments").length()

    if dies == "worker":
        worker.kill()
        site.fleet.remove(worker)
        site.fleet.add()
    with suppress(psutil.NoSuchProcess):
        courier.kill()
    assert [int(record["id"]) for record in site.read("assessments", 2001)] == list(range(2001))
    assert (sum(site.tally().levels), site.tally().duplicates) == (2001, 0)


def is_unhealthy(worker):
    try:
        worker.get("/healthz")
    except HTTPError as error:
        return error.code == 503
    return False


@pytest.mark.parametrize(("action", "exit_code"), [("raise", 1), ("vanish", 1), ("hang", STUCK)])
def test_an_agent_that_dies_in_a_live_process_ends_it_and_loses_nothing(site, action, exit_code):
    worker = site.fleet.add("--stuck-seconds", "12")
    wait_until(lambda: not is_unhealthy(worker), "a healthy worker")
    worker.order("mid-work", action)
    site.send(milk(1, protein=2.5))
    if action == "hang":
        wait_until(lambda: is_unhealthy(worker), "the health check to fail")
    assert worker.wait_for_exit() == exit_code
    site.fleet.remove(worker)
    site.fleet.add()
    assert site.read("alerts")[0]["sample_id"] == "1"
    assert sum(site.tally().levels) == 1
