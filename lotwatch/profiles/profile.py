"""A product's analytes, units and limits."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Literal

import msgspec

from lotwatch.profiles.exposure import Exposure
from lotwatch.profiles.reading import Reading
from lotwatch.profiles.vocabulary import common_spellings
from lotwatch.records.names import analyte_name, squash

OWN_LIMITS = "own"

# An instrument that has lost its clock reports 1970, 1980, 2000 or 2001, and must not escape every limit.
_CLOCKS_RESET_BEFORE = date(2002, 1, 1)


class Analyte(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    unit: str | None = None
    aliases: tuple[str, ...] = ()
    possible: tuple[float, float] | None = None  # Outside this range a value is a mistake, not a finding.
    converts: dict[str, float] = {}  # Units of another quantity, and what one of each is in `unit`.
    required: bool = False
    detection_limit: float | None = None  # The bound of a non-detect that gives none.
    sum_of: tuple[str, ...] = ()


class Limit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """In the analyte's unit, from the day `since` to the day before `until`."""

    analyte: str
    standard: str
    market: str = OWN_LIMITS  # A user's own limits apply whichever markets are chosen.
    min: float | None = None
    max: float | None = None
    must_be: Literal["negative"] | None = None
    since: date | None = None
    until: date | None = None
    checked: Literal["primary", "secondary", "not confirmed"] | None = None
    note: str = ""

    def applies_on(self, day: date) -> bool:
        return (self.since or date.min) <= day < (self.until or date.max)


def first_credible_day(limits: Iterable[Limit]) -> date:
    """A sample that is dated earlier is held to today's limits."""
    # An edition that only ends has always applied.
    return min([_CLOCKS_RESET_BEFORE, *(one.since or date.min for one in limits if one.since or one.until)])


class Profile(msgspec.Struct, forbid_unknown_fields=True, dict=True):
    """A product with no profile has an empty one, whose `name` is empty too."""

    name: str = ""
    title: str = ""
    analytes: dict[str, Analyte] = {}
    limits: tuple[Limit, ...] = ()
    exposure: dict[str, Exposure] = {}
    reading: Reading = msgspec.field(default_factory=Reading)
    withdrawal_needs_sign_off: bool = False

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Each known spelling, squashed, and the analyte that it names."""
        aliases = {
            squash(alias): name for name, analyte in self.analytes.items() for alias in analyte.aliases
        }
        own = {squash(name): name for name in self.analytes}
        # A profile that says `snf` is also meant by `nonfat_solids` and its other spellings.
        common = common_spellings()
        renamed = {common[spelling]: name for spelling, name in own.items() if spelling in common}
        return {spelling: renamed.get(name, name) for spelling, name in common.items()} | aliases | own

    def analyte_named(self, text: str) -> str:
        return self.spellings.get(squash(text)) or analyte_name(text)

    def lists(self, text: str) -> bool:
        return self.analyte_named(text) in self.analytes

    def limits_in(self, markets: tuple[str, ...] | None) -> list[Limit]:
        return [limit for limit in self.limits if markets is None or limit.market in (*markets, OWN_LIMITS)]
