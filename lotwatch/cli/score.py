"""`lotwatch score`: assess files with no server, changing nothing stored."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from lotwatch.cli import options
from lotwatch.cli.reading import Reading, read_options, reading_options
from lotwatch.errors import LotwatchError
from lotwatch.monitor.monitor import Monitor
from lotwatch.profiles.loader import Profiles
from lotwatch.readers import ReadOptions, read_file
from lotwatch.records.assessments import LEVELS, NEGLIGIBLE
from lotwatch.records.judged import Judged
from lotwatch.reports.printing import print_apart, print_here
from lotwatch.store.models import Models
from lotwatch.store.sqlite import FILE_NAME, SqliteStore

LEVEL_REACHED = 3

_LARGE_BYTES = 8_000_000


@click.command("score")
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@options.product(required=False)
@click.option("--history", type=options.FILE, multiple=True, help="Earlier samples to learn from first.")
@options.market()
@options.profile
@click.option(
    "--fail-on",
    type=click.Choice(LEVELS[2:]),
    help="Exit 3 if a sample reaches this level, or none can be evaluated.",
)
@options.output_format
@options.screening
@reading_options
@options.store
def command(
    files: tuple[Path, ...],
    product: str | None,
    history: tuple[Path, ...],
    markets: tuple[str, ...],
    profile_paths: tuple[Path, ...],
    fail_on: str | None,
    output_format: str,
    reading: Reading,
    data: Path,
    redis: str | None,
    **screening: Any,
) -> None:
    """Assess the samples in FILES in order, as a stream would, with the models trained into the store.

    Exits 0 when every row was assessed, 1 when some were rejected, and 2 when it could not start.
    """
    profiles = Profiles(profile_paths, product)
    named = click.get_current_context().get_parameter_source("data") is not ParameterSource.DEFAULT
    if named and not redis and not (data / FILE_NAME).exists():
        options.say(f"{data} holds no store, so no trained model is used")
    settings = options.settings(markets, profiles, **screening)
    monitor = Monitor(
        settings, profiles, SqliteStore(), models=Models(options.open_store(data, redis, create=False))
    )
    how = read_options(reading, product=product, profiles=profiles, zone=settings.zone)
    options.report_rejected(monitor.learn(chunk for file in history for chunk in read_file(file, how)))

    unread: list[Path] = []
    batches = _assess(monitor, files, how, unread)
    first = next(batches, None)
    if first is None and unread:
        sys.exit(options.CANNOT_START)
    large = sum(file.stat().st_size for file in files) > _LARGE_BYTES
    (print_apart if large else print_here)(chain([first or []], batches), output_format)

    levels = _summarise(monitor)
    if fail_on and any(levels[level] for level in range(LEVELS.index(fail_on), len(LEVELS))):
        sys.exit(LEVEL_REACHED)
    if fail_on and not any(levels[level] for level in range(NEGLIGIBLE, len(LEVELS))):
        options.say("nothing could be evaluated, so --fail-on cannot pass")
        sys.exit(LEVEL_REACHED)
    if unread or any(tally.rejected for tally in monitor.tallies.values()):
        sys.exit(options.SOME_REJECTED)


def _assess(
    monitor: Monitor, files: Iterable[Path], how: ReadOptions, unread: list[Path]
) -> Iterator[list[Judged]]:
    for file in files:
        try:
            for chunk in read_file(file, how):
                outputs = monitor.step(chunk)
                options.report_rejected(outputs.rejected)
                for alert in outputs.alerts:
                    if alert.kind != "rejected" and alert.state == "open":
                        options.say(f"{alert.kind}: {'; '.join(reason.text for reason in alert.reasons)}")
                yield outputs.judged
        except LotwatchError as error:
            options.say(f"lotwatch: {error}")
            unread.append(file)


def _summarise(monitor: Monitor) -> Counter[int]:
    tallies = monitor.tallies.values()
    levels = sum((Counter(dict(enumerate(tally.levels))) for tally in tallies), Counter[int]())
    counts = {LEVELS[level].replace("_", " "): levels[level] for level in sorted(levels, reverse=True)}
    counts["rejected"] = sum(tally.rejected for tally in tallies)
    counts["duplicates skipped"] = sum(tally.duplicates for tally in tallies)
    listed = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    options.say(f"{levels.total():,} assessed: {listed}" if listed else "no samples")
    return levels
