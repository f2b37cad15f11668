"""What a fleet uses of memory and processor time."""

import time
from statistics import median
from typing import NamedTuple

import psutil

from lotwatch.monitor.monitor import Monitor
from lotwatch.profiles.loader import Profiles
from lotwatch.records.decoding import decode_messages
from lotwatch.settings import Settings
from soak.rig import Rig

MB = 1e6


class Usage(NamedTuple):
    samples: int
    first_worker_bytes: int
    worker_bytes: int  # Resident, in all the workers.
    side_bytes: int
    state_bytes: int  # In Redis, without the alerts, which are kept for good.
    alert_bytes: int
    cpu_seconds: float  # Of the workers that are alive, with their side processes.


def backup_pause_seconds(rig: Rig) -> float:
    """How long Redis takes no commits while a backup is made."""
    rig.store.client.config_resetstat()
    rig.store.snapshot()
    return float(rig.store.client.info("commandstats")["cmdstat_exec"]["usec"] / 1e6)


def takeover_seconds(rig: Rig) -> float:
    """Processor time to read a product from Redis and index its ids. Nothing is committed."""
    monitor, times = Monitor(Settings(), Profiles(), rig.store), []
    for product in rig.load.ledger.products[:9]:
        parts = decode_messages([b'{"id":"new","results":{"fat":3.9}}'], "", [0], product=product)
        started = time.thread_time()
        monitor.product(product).ledger.admit(monitor.product(product).intake.check(parts[0]).batch)
        times.append(time.thread_time() - started)
    return median(times)


def measure(rig: Rig) -> Usage:
    workers = [psutil.Process(worker.pid) for worker in rig.fleet.workers]
    beside = [process for worker in rig.fleet.workers for process in worker.side_processes()]
    client = rig.store.client
    sizes = {key: client.memory_usage(key, samples=0) or 0 for key in client.keys("*:state:*")}
    return Usage(
        len(rig.outputs.assessments),
        workers[0].memory_info().rss,
        sum(process.memory_info().rss for process in workers),
        sum(process.memory_info().rss for process in beside),
        sum(sizes.values()),
        sum(client.memory_usage(key, samples=1000) for key in client.keys("*:alerts")),
        sum(sum(process.cpu_times()[:2]) for process in workers + beside),
    )
