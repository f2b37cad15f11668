"""`lotwatch rejected`: list the records that were refused, and send corrected ones again."""

import sys
from contextlib import closing
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO

import click

from lotwatch.cli import options
from lotwatch.cli.cluster import kafka_options
from lotwatch.errors import LotwatchError
from lotwatch.records.assessments import Rejected
from lotwatch.records.corrections import named
from lotwatch.records.names import product_name
from lotwatch.reports.cells import shown
from lotwatch.reports.formats import print_records
from lotwatch.store.archive.schema import FILE_NAME, of_product
from lotwatch.streams.connection import Kafka

_HEADER = ("rejected_id", "product", "sample_id", "assessed", "source", "cause")


@click.command("rejected")
@click.argument("action", type=click.Choice(["list", "export", "send"]), default="list")
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--product", metavar="NAME", help="Only this product's, and its variants'.")
@click.option("--url", default=options.LOCAL_SERVER, help="The `lotwatch serve` to send to.")
@click.option("--token", help="Its token. Best given as LOTWATCH_TOKEN.")
@options.output_format
@kafka_options(required=False)
@options.store
def command(
    action: str,
    file: BinaryIO | None,
    product: str | None,
    url: str,
    token: str | None,
    output_format: str,
    kafka: Kafka | None,
    data: Path,
    **_: Any,
) -> None:
    """List rejected records with their causes, from the --data folder or from Kafka.

    `export` prints the records as JSON Lines. Correct them, and `send FILE` to --url or --broker.
    With --url it exits 1 if some are rejected again.
    """
    if (action == "send") != (file is not None):
        raise click.UsageError("`send` needs a FILE, and `list` and `export` take none")
    if file:
        _send(list(filter(bytes.strip, file.read().splitlines())), url, token, kafka)
        return
    records = _from_topic(kafka) if kafka else _from_archive(data)
    records = [record for record in records if of_product(record.product, product_name(product or ""))]
    if action == "list":
        print_records([records], output_format, "Rejected records", _HEADER, attrgetter(*_HEADER))
        return
    for record in records:
        if record.cut:
            options.say(f"{record.source} is left out: only its start was kept, so correct it at its source")
            continue
        message = named(
            record.record.encode(), record.sample_id, record.product, rejected_id=record.rejected_id
        )
        line = b" ".join(message.splitlines())
        click.echo(shown(line.decode()) if sys.stdout.isatty() else line)


def _from_archive(data: Path) -> list[Rejected]:
    from lotwatch.store.archive.reader import ArchiveReader

    if not (data / FILE_NAME).exists():
        raise LotwatchError(f"`lotwatch serve` has not run on {data}; give its --data folder, or --broker")
    with closing(ArchiveReader(data)) as reader:
        return [entry.record for entry in reversed(reader.rejected())]


def _from_topic(kafka: Kafka) -> list[Rejected]:
    from lotwatch.web.consuming import read_rejected

    return read_rejected(kafka)


def _send(lines: list[bytes], url: str, token: str | None, kafka: Kafka | None) -> None:
    from lotwatch.cli.resending import correct, publish
    from lotwatch.watch.client import Client

    if kafka:
        publish(lines, kafka)
        options.say(f"{len(lines):,} delivered")
        return
    server = Client(url, token)
    rejected = [record for line in lines for record in correct(server, line)]
    options.report_rejected(rejected)
    options.say(f"{len(lines) - len(rejected):,} of {len(lines):,} were taken")
    if rejected:
        sys.exit(options.SOME_REJECTED)
