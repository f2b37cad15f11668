"""`lotwatch worker`: the monitor on Kafka, with its state in Redis."""

import logging
import os
import signal
from pathlib import Path
from typing import Any

import click

from lotwatch.cli import options
from lotwatch.cli.cluster import kafka_options
from lotwatch.errors import LotwatchError
from lotwatch.profiles.loader import Profiles
from lotwatch.streams.connection import Kafka

FAULT = 1

_QUIET_SECONDS = 30


class _Seldom(logging.Filter):
    """While Kafka is away, its client says so ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last_said: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        origin = record.name, record.lineno
        if due := record.created - self._last_said.get(origin, 0) > _QUIET_SECONDS:
            self._last_said[origin] = record.created
        return due


@click.command("worker")
@options.market(required=True)
@kafka_options()
@click.option("--redis", metavar="URL", required=True, help="redis://HOST:PORT, or rediss:// for TLS.")
@options.namespace
@options.profile
@options.screening
@click.option(
    "--metrics-port", type=click.IntRange(0, 65535), default=9464, help="For /metrics and /healthz."
)
@click.option("--metrics-host", default="127.0.0.1")
@click.option("--partitions", type=click.IntRange(1, 1000), default=12, help="For topics that it creates.")
@click.option(
    "--stuck-seconds", type=click.FloatRange(4), default=120, help="Exit after this long with no progress."
)
@click.option("--recover", is_flag=True, help="Go on, with an alert, after Redis or Kafka has lost data.")
def command(
    markets: tuple[str, ...],
    kafka: Kafka,
    redis: str,
    profile_paths: tuple[Path, ...],
    metrics_port: int,
    metrics_host: str,
    partitions: int,
    stuck_seconds: float,
    recover: bool,
    **screening: Any,
) -> None:
    """Score the input topics until stopped. Start more workers to share the products between them."""
    # Until the worker takes signals over, it has changed nothing and can simply end.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    import uvloop

    from lotwatch.monitor.trainers import process_trainers
    from lotwatch.side_process import Niceness, SideProcess
    from lotwatch.store.redis import RedisStore
    from lotwatch.streams.worker import Worker

    options.start_logging()
    for handler in logging.getLogger().handlers:
        handler.addFilter(_Seldom())
    profiles = Profiles(profile_paths)
    worker = Worker(
        kafka=kafka,
        settings=options.settings(markets, profiles, live=True, **screening),
        store=RedisStore(redis, kafka.namespace),
        profiles=profiles,
        partitions=partitions,
        metrics_host=metrics_host,
        metrics_port=metrics_port,
        stuck_seconds=stuck_seconds,
        recover=recover,
    )
    trainers, courier = process_trainers(), SideProcess(Niceness.ASSESSMENTS)
    code = 0
    try:
        uvloop.new_event_loop().run_until_complete(worker.run(trainers, courier))
    except LotwatchError as error:
        options.say(f"lotwatch: {error}")
        code = options.CANNOT_START
    except Exception:
        logging.getLogger(__name__).exception(
            "the worker has failed; nothing is lost, and it can be started again"
        )
        code = FAULT
    trainers.shutdown()
    courier.shutdown()
    # Faust's threads can outlive a stop that timed out, and would keep a dead worker looking alive.
    os._exit(code)
