"""`lotwatch inspect`: how a file will be read, without scoring or sending it."""

import sys
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

import click

from lotwatch.cli import options
from lotwatch.cli.reading import Reading, read_options, reading_options
from lotwatch.profiles.loader import Profiles
from lotwatch.readers.summary import AnalyteSummary, ProductSummary, Summary
from lotwatch.records.measurements import ABOVE, BELOW, INVALID, MEASURED, NEGATIVE, POSITIVE
from lotwatch.records.times import write_time
from lotwatch.reports.formats import print_records

_KINDS = {
    MEASURED: "measured",
    BELOW: "below a bound",
    ABOVE: "above a bound",
    POSITIVE: "positive",
    NEGATIVE: "negative",
    INVALID: "invalid",
}
_HEADER = ("part", "subject", "reading")


class Line(NamedTuple):
    part: str
    subject: str
    reading: str


@click.command("inspect")
@click.argument("file", type=options.FILE)
@options.product(required=False)
@options.profile
@options.output_format
@options.time_zone
@reading_options
def command(
    file: Path,
    product: str | None,
    profile_paths: tuple[Path, ...],
    output_format: str,
    zone: tzinfo,
    reading: Reading,
) -> None:
    """Show how FILE will be read: its layout, what each column is taken for, and what would be rejected.

    Exits 0 when every row can be read, 1 when some cannot, and 2 when the file cannot.
    """
    summary = Summary()
    try:
        summary.read(
            file, read_options(reading, product=product, profiles=Profiles(profile_paths, product), zone=zone)
        )
    finally:
        lines = [line._asdict() for line in _lines(summary)]
        print_records(
            [lines], output_format, f"How {file.name} is read", _HEADER, lambda line: [*line.values()]
        )
    if summary.fault_count:
        sys.exit(options.SOME_REJECTED)


def _lines(summary: Summary) -> Iterator[Line]:
    yield from (Line("file", *decision) for decision in summary.decisions)
    yield from (Line("file", "note", note) for note in summary.notes)
    for name, product in summary.products.items():
        yield from (Line(name, *fact) for fact in _facts(product))
    yield from (Line("rejected", *fault) for fault in summary.first_faults)
    if more := summary.fault_count - len(summary.first_faults):
        yield Line("rejected", "", f"and {more:,} more")


def _facts(product: ProductSummary) -> Iterator[tuple[str, str]]:
    profile = product.intake.profile
    yield "profile", profile.name or "none, so no limits are checked"
    yield (
        "samples",
        f"{product.rows:,}" + (f", of which {product.controls:,} are controls" if product.controls else ""),
    )
    yield "first ids", ", ".join(product.first_ids)
    times = product.times
    yield "times", f"{write_time(times.low)} to {write_time(times.high)}" if times else "none"
    limited = {limit.analyte for limit in profile.limits}
    for name, analyte in product.analytes.items():
        counts = _counts(analyte, product.intake.units.get(name, ""))
        yield name, counts + ("; has limits" if name in limited else "")
    for (points, first, last), count in product.axes.most_common(10):
        yield "spectra", f"{count:,} of {points:,} points, {first:.6g} to {last:.6g} cm-1"
    if product.labels:
        yield "ingredient lists", f"{product.labels:,}"


def _counts(analyte: AnalyteSummary, unit: str) -> str:
    parts = [f"{analyte.kinds[kind]:,} {words}" for kind, words in _KINDS.items() if analyte.kinds[kind]]
    if span := analyte.measured:
        parts[0] += f" ({span.low:g} to {span.high:g}{f' {unit}' if unit not in ('', '1') else ''})"
    return ", ".join(parts) or "blank"
