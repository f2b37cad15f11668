"""The options of every command that reads files."""

import functools
from collections.abc import Callable, Iterable
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, Any, get_args

import click

from lotwatch.cli.options import say, split_names, together
from lotwatch.profiles.reading import FOSS_PIN_FACTOR, Axis, DateOrder, DecimalMark, Scale

if TYPE_CHECKING:
    from lotwatch.profiles.loader import Profiles
    from lotwatch.readers import ReadOptions

Reading = dict[str, Any]

_NAMES = ("ignore", "encoding", "date_order", "decimal", "scale", "axis", "pin_factor", "sheet")


def _choice(name: str, words: Any, text: str) -> Callable[..., Any]:
    return click.option(name, type=click.Choice(get_args(words), case_sensitive=False), help=text)


_options = together(
    click.option("--ignore", metavar="COL,COL", multiple=True, help="Columns to leave out."),
    click.option("--encoding", metavar="NAME", help="Such as utf-8, cp1252 or gb18030.  [default: detected]"),
    _choice("--date-order", DateOrder, "For dates such as 03/04/2026 that the file does not settle."),
    _choice("--decimal", DecimalMark, "For numbers such as 1,240 that the file does not settle."),
    _choice("--scale", Scale, "For spectra whose file does not give it."),
    _choice("--axis", Axis, "For spectra whose file does not give it.  [default: cm-1]"),
    click.option(
        "--pin-factor",
        type=click.FloatRange(0, 1000, min_open=True),
        help=f"Wavenumbers a FOSS pin.  [default: {FOSS_PIN_FACTOR}]",
    ),
    click.option("--sheet", metavar="NAME", help="One sheet of a workbook.  [default: all with results]"),
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and hand them to the command as one argument, `reading`."""

    @functools.wraps(command)
    def gather(*arguments: Any, **given: Any) -> Any:
        reading = {name: given.pop(name) for name in _NAMES}
        return command(*arguments, reading=reading, **given)

    return _options(gather)


def read_options(
    reading: Reading,
    *,
    product: str | None = None,
    profiles: "Profiles | None" = None,
    zone: tzinfo = UTC,
    keep: Iterable[str | None] = (),
) -> "ReadOptions":
    """Notes about a file go to standard error. A None in `keep` is an option that was not given."""
    from lotwatch.profiles.loader import Profiles
    from lotwatch.readers import ReadOptions

    given: Reading = reading | {"ignore": split_names(reading["ignore"])}
    return ReadOptions(
        **given,
        product=product,
        profiles=profiles or Profiles(),
        zone=zone,
        keep=tuple(filter(None, keep)),
        note=say,
    )
