"""`lotwatch watch`: send each file that appears in a folder."""

import sys
from contextlib import closing
from datetime import tzinfo
from pathlib import Path

import click

from lotwatch.cli import options
from lotwatch.cli.cluster import kafka_options
from lotwatch.cli.reading import Reading, read_options, reading_options
from lotwatch.cli.stopping import stop_on_signal
from lotwatch.errors import LotwatchError
from lotwatch.profiles.loader import Profiles
from lotwatch.streams.connection import Kafka


@click.command("watch")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@options.product(required=False)
@click.option(
    "--url", help=f"Where `lotwatch serve` is.  [default: {options.LOCAL_SERVER}, unless --broker is given]"
)
@click.option("--token", help="The server's token. Set it as LOTWATCH_TOKEN, where `ps` cannot see.")
@kafka_options(required=False)
@click.option("--pattern", "patterns", metavar="GLOB", multiple=True, help="Only such files: '*.csv'.")
@click.option(
    "--settle",
    type=click.FloatRange(0.05, 3600),
    default=2.0,
    metavar="SECONDS",
    help="How long a file must hold still to count as written.",
)
@click.option("--once", is_flag=True, help="Send what is there now, and stop.")
@options.profile
@options.time_zone
@reading_options
@options.store
def command(
    folder: Path,
    product: str | None,
    url: str | None,
    token: str | None,
    kafka: Kafka | None,
    patterns: tuple[str, ...],
    settle: float,
    once: bool,
    profile_paths: tuple[Path, ...],
    zone: tzinfo,
    reading: Reading,
    data: Path,
    redis: str | None,
) -> None:
    """Send the samples in FOLDER and its subfolders, and those written later, to Kafka or `lotwatch serve`.

    The store remembers what was sent, so a restart sends nothing twice. The files are never changed.
    """
    from lotwatch.watch.destinations import HttpDestination, KafkaDestination
    from lotwatch.watch.watcher import Watcher

    if url and kafka:
        raise LotwatchError("give --url or --broker, not both")
    if not redis and data.resolve() == folder.resolve():
        raise LotwatchError("--data cannot be the watched folder itself; choose another")
    how = read_options(reading, product=product, profiles=Profiles(profile_paths, product), zone=zone)
    destination = KafkaDestination(kafka) if kafka else HttpDestination(url or options.LOCAL_SERVER, token)
    options.start_logging()
    with closing(destination), closing(options.open_store(data, redis)) as store:
        watcher = Watcher(
            folder, how, destination, store, settle_seconds=settle, patterns=patterns, skip=data
        )
        if once:
            watcher.run_once()
        else:
            stop_on_signal(watcher.stop)
            options.say(f"lotwatch is watching {folder}, and sending to {destination.name}")
            watcher.run()
    options.say(f"{watcher.sent:,} sent")
    if once and watcher.faults:
        sys.exit(options.SOME_REJECTED)
