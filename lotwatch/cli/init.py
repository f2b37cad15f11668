"""`lotwatch init`: draft a profile from a file."""

from datetime import tzinfo
from pathlib import Path

import click

from lotwatch.cli import options
from lotwatch.cli.reading import Reading, read_options, reading_options
from lotwatch.errors import LotwatchError
from lotwatch.profiles.loader import Profiles
from lotwatch.readers.drafts import draft_profile
from lotwatch.readers.summary import UNNAMED_PRODUCT, Summary
from lotwatch.records.names import product_name


@click.command("init")
@click.argument("file", type=options.FILE)
@options.product(required=False)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A new file to write it to.  [default: standard output]",
)
@options.time_zone
@reading_options
def command(file: Path, product: str | None, output: Path | None, zone: tzinfo, reading: Reading) -> None:
    """Draft a profile with the analytes and units in FILE, and the settings that it takes to read it."""
    how = read_options(reading, product=product, profiles=Profiles(), zone=zone)
    summary = Summary()
    summary.read(file, how)
    for note in summary.notes:
        options.say(note)
    named = [name for name in summary.products if name != UNNAMED_PRODUCT]
    name = product or (named[0] if len(named) == 1 else product_name(file.name.partition(".")[0]))
    draft = draft_profile(name or UNNAMED_PRODUCT, summary, how).encode(errors="replace")
    if output is None:
        click.echo(draft, nl=False)
        return
    try:
        with output.open("xb") as new:
            new.write(draft)
    except OSError as error:
        raise LotwatchError(
            f"cannot write {output}: {error.strerror}; name a file that is not there"
        ) from error
    options.say(f"Wrote {output}. Try it: lotwatch score {file} --product {name} --profile {output}")
