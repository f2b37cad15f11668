"""`lotwatch publish`: send the samples in files to Kafka."""

import sys
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lotwatch.cli import options
from lotwatch.cli.cluster import kafka_options
from lotwatch.cli.reading import Reading, read_options, reading_options
from lotwatch.errors import LotwatchError
from lotwatch.monitor.outputs import rejections_of
from lotwatch.profiles.loader import Profiles
from lotwatch.readers import read_file
from lotwatch.records.encoding import encode, sendable
from lotwatch.records.messages import LARGEST_MESSAGE_BYTES
from lotwatch.records.oversize import refusal
from lotwatch.records.rows import Fault, Rows
from lotwatch.streams.connection import Kafka

if TYPE_CHECKING:
    from lotwatch.streams.publisher import Publisher


@click.command("publish")
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@options.product(required=False)
@kafka_options()
@options.namespace
@options.profile
@options.time_zone
@reading_options
def command(
    files: tuple[Path, ...],
    product: str | None,
    kafka: Kafka,
    profile_paths: tuple[Path, ...],
    zone: tzinfo,
    reading: Reading,
) -> None:
    """Send the samples in FILES, and wait until Kafka has them all. Sending a file twice counts it once.

    Exits 0 when all were delivered, 1 when part of a file could not be read, and 2 when delivery failed.
    """
    from lotwatch.streams.publisher import DeliveryError, Publisher

    how = read_options(reading, product=product, profiles=Profiles(profile_paths, product), zone=zone)
    faulty = False
    with Publisher(kafka) as publisher:
        for file in files:
            try:
                for rows in (rows for chunk in read_file(file, how) for rows in chunk):
                    if faults := rows.faults + _send(rows, publisher):
                        faulty = True
                        options.report_rejected(rejections_of(rows, faults, set()))
            except DeliveryError:
                raise
            except LotwatchError as error:
                options.say(f"lotwatch: {error}")
                faulty = True
    options.say(f"{publisher.delivered:,} delivered")
    if faulty:
        sys.exit(options.SOME_REJECTED if publisher.delivered else options.CANNOT_START)


def _send(rows: Rows, publisher: "Publisher") -> list[Fault]:
    """Gives a fault for each sample that is too large, of which only a refusal is sent."""
    from lotwatch.streams.publisher import topic_of

    too_large = []
    for row, message in enumerate(sendable(rows)):
        if len(payload := encode(message)) <= LARGEST_MESSAGE_BYTES:
            publisher.send_bytes(topic_of(rows, row), rows.product, payload)
        else:
            publisher.send(notice := refusal(message.id, message.product, len(payload)))
            too_large += [Fault(row, None, cause) for cause in notice.faults or ()]
    return too_large
