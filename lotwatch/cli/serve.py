"""`lotwatch serve`: HTTP intake and the console, on the embedded monitor or in front of a cluster."""

from pathlib import Path
from typing import Any

import click

from lotwatch.cli import options
from lotwatch.cli.cluster import kafka_options
from lotwatch.cli.stopping import wait_for_signal
from lotwatch.profiles.loader import Profiles
from lotwatch.streams.connection import Kafka


@click.command("serve")
@click.option(
    "--market",
    "markets",
    metavar="M",
    multiple=True,
    help="Whose limits to check: cn, eu, us, several, or all. Required without --broker.",
)
@options.profile
@click.option("--host", default="127.0.0.1", help="The address to listen on. Beyond loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, help="0 takes any free port.")
@click.option(
    "--token", help="What every request must give. Set it as LOTWATCH_TOKEN, where `ps` cannot see."
)
@click.option(
    "--keep-samples",
    type=click.IntRange(1000),
    default=1_000_000,
    help="How many of the latest samples the console keeps, besides those with an alert.",
)
@options.screening
@kafka_options(required=False)
@options.store
def command(
    markets: tuple[str, ...],
    profile_paths: tuple[Path, ...],
    host: str,
    port: int,
    token: str | None,
    keep_samples: int,
    kafka: Kafka | None,
    data: Path,
    redis: str | None,
    **screening: Any,
) -> None:
    """Run the whole monitor in one process, with HTTP intake and the console.

    With --broker and --redis the workers do the monitoring, and --data holds only the console's archive.
    """
    if bool(kafka) != bool(redis):
        raise click.UsageError("a cluster needs both --broker and --redis")
    if not kafka and not markets:
        raise click.UsageError(
            "give --market, so that alerts follow the right law: cn, eu, us, several, or all"
        )

    from lotwatch.monitor.embedded import EmbeddedMonitor
    from lotwatch.store.archive.writer import Retention
    from lotwatch.web.guards import check_exposure
    from lotwatch.web.server import Server

    check_exposure(host, token)
    options.start_logging()
    profiles = Profiles(profile_paths)
    settings = options.settings(markets, profiles, live=True, **screening)
    retention = Retention(keep_samples)
    if kafka:
        from lotwatch.web.cluster import ClusterFront

        store = options.open_store(data, redis)
        backend: Any = ClusterFront(data, settings, profiles, kafka, store, retention=retention)
    else:
        backend = EmbeddedMonitor(data, settings, profiles, retention=retention)
    with backend, Server(backend, host, port, token) as server:
        wait_for_signal(f"lotwatch is serving {server.url}")
