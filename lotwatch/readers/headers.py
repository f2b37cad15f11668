"""What each column of a table holds, as far as its header tells."""

import re
import tomllib
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files

from lotwatch.errors import quote
from lotwatch.profiles.profile import Profile
from lotwatch.readers.blocks import Block
from lotwatch.readers.numbers import is_number, read_number
from lotwatch.readers.options import ReadOptions
from lotwatch.readers.source import Reader
from lotwatch.records.names import analyte_name, split_unit, squash
from lotwatch.records.units import is_unit

IGNORE = "ignore"

_POINT = re.compile(
    r"(?P<pin>pin[ _#]*)?(?P<number>\d(?:[\d.,．]|[ '\u202f](?=\d{3}))*(?:e[+-]?\d+)?)"
    r"[ _(\[]*(?P<unit>cm\^?[-⁻][1¹]|1/cm|nm)?[)\]]?",
    re.I,
)
_IDENTIFIER = re.compile(r"[ _](?:id|no\.|nr\.?|code|date)$|^unnamed: \d+$|编号$", re.IGNORECASE)
_LONGEST_HEADER = 300


@dataclass
class Layout:
    header: tuple[str, ...]
    roles: dict[str, int] = field(default_factory=dict)
    kept: dict[str, int] = field(default_factory=dict)
    points: dict[int, str] = field(default_factory=dict)  # A spectrum's columns, by their written numbers.
    axis: str | None = None
    analytes: dict[int, tuple[str, str | None]] = field(default_factory=dict)  # The name and unit.
    undecided: dict[int, tuple[str, str | None]] = field(default_factory=dict)  # Analytes, if results come.
    left_out: list[int] = field(default_factory=list)
    noted: set[int] = field(default_factory=set)  # Those that the user was told are left out.

    @property
    def is_long(self) -> bool:
        return "analyte" in self.roles

    def title(self, column: int) -> str:
        return self.header[column] or f"#{column + 1}"

    def texts(self, block: Block, role: str) -> list[str]:
        """The cells of the column with this role, or blanks if there is none."""
        return block.texts(self.roles[role]) if role in self.roles else [""] * len(block)


@cache
def _spellings(group: str) -> dict[str, tuple[str, int]]:
    """Each spelling, squashed -> its role, and its rank among that role's spellings."""
    roles = _role_groups()[group]
    return {
        squash(spelling): (role, rank)
        for role, spellings in roles.items()
        for rank, spelling in enumerate([role, *spellings])
    }


@cache
def _role_groups() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files(__package__).joinpath("roles.toml").read_text("utf-8"))


def role_of(header: str, group: str = "sample") -> str | None:
    return _ranked_role(header, group)[0] or None


def _ranked_role(header: str, group: str) -> tuple[str, int]:
    spellings, header = _spellings(group), header[:_LONGEST_HEADER]
    return spellings.get(squash(header)) or spellings.get(squash(split_unit(header)[0])) or ("", 0)


@lru_cache(maxsize=4096)
def name_and_unit(header: str) -> tuple[str, str | None]:
    """`Fat (%)`, `Fat, %` and `DEHP_ng_g` all give a unit. The `(a)` of `B(a)P` does not."""
    if len(header) > _LONGEST_HEADER:
        return header, None
    name, unit = split_unit(header)
    if unit:
        return name, unit
    for gap in re.finditer(r"(?<=[^\s,_/])(?:\s+in\s+|[\s,_/]+|(?=%))", header):
        unit = re.sub(r"_(?:per_)?", "/", header[gap.end() :])
        if (is_unit(unit) and not unit.isalnum()) or unit.lower() in ("ppm", "ppb", "ppt", "percent"):
            return header[: gap.start()], unit
    return (header[1:].strip(), "%") if header.startswith("%") and header[1:] else (header, None)


def is_known_analyte(header: str, profile: Profile) -> bool:
    return any(squash(name) in profile.spellings for name in (header, name_and_unit(header)[0]))


def analyte_of(header: str, profile: Profile) -> tuple[str, str | None]:
    """Brackets hold a unit if it is a known one, or follows a known analyte. Otherwise they are name."""
    name, unit = name_and_unit(header)
    if unit and (
        is_unit(unit) or (squash(name) in profile.spellings and squash(header) not in profile.spellings)
    ):
        return name, unit
    return header, None


def point_of(header: str) -> tuple[str, str | None] | None:
    """The number that heads a spectrum's column, and the axis if the header names it."""
    found = _POINT.fullmatch(header[:_LONGEST_HEADER])
    if not found or not isinstance(read_number(found["number"], "point"), float):
        return None
    unit = found["unit"] and ("nm" if found["unit"].lower() == "nm" else "cm-1")
    return found["number"], "pins" if found["pin"] else unit


def mapped(header: str, options: ReadOptions) -> str:
    """What the profile's column map calls this header; IGNORE for a column to pass over."""
    if any(is_named(header, name) for name in options.ignore):
        return IGNORE
    for given, meant in options.profile.reading.columns.items():
        if analyte_name(given) == analyte_name(header):
            return meant
    return header


def is_named(header: str, name: str) -> bool:
    return analyte_name(name) in (analyte_name(header), analyte_name(name_and_unit(header)[0]))


def is_known(cell: str, options: ReadOptions) -> bool:
    """Whether this is a name that only a header would hold."""
    if not 0 < len(cell) <= _LONGEST_HEADER or is_number(cell):
        return False
    name = mapped(cell, options)
    roles = (role_of(name, group) for group in ("sample", "result", "label"))
    return name != cell or any(roles) or is_known_analyte(name, options.profile)


def heads_results(cell: str, options: ReadOptions) -> bool:
    """Whether this names a known analyte, or the values in a table of one result a row."""
    name = mapped(cell, options)
    return is_known_analyte(name, options.profile) or role_of(name, "result") == "value"


def lay_out(header: tuple[str, ...], reader: Reader) -> Layout:
    options, layout = reader.options, Layout(header)
    names = {at: name for at, cell in enumerate(header) if (name := mapped(cell, options)) != IGNORE}
    _assign_roles(layout, names, options.profile)
    for wanted in options.keep:
        layout.kept[wanted] = _kept_column(wanted, layout, names, reader)
    used = {*layout.roles.values(), *layout.kept.values()}
    free = {at: name for at, name in names.items() if at not in used}
    points = {at: point for at, name in free.items() if (point := point_of(name))}
    if len(points) > 1:
        layout.points = {at: number for at, (number, _) in points.items()}
        layout.axis = next(iter(points.values()))[1]
    for at, name in free.items():
        if at in layout.points:
            continue
        limited = options.profile.analyte_named(name_and_unit(name)[0]) in options.profile.analytes
        if (
            layout.is_long
            or ("ingredients" in layout.roles and not limited)
            or _is_never_analyte(name, options.profile)
        ):
            layout.left_out.append(at)
        elif is_known_analyte(name, options.profile) or name != header[at]:
            layout.analytes[at] = analyte_of(name, options.profile)
        else:
            layout.undecided[at] = analyte_of(name, options.profile)
    return layout


def _is_never_analyte(name: str, profile: Profile) -> bool:
    if is_known_analyte(name, profile):
        return False
    return bool(not squash(name) or role_of(name) or role_of(name, "other") or _IDENTIFIER.search(name))


def _assign_roles(layout: Layout, names: dict[int, str], profile: Profile) -> None:
    def found_in(*groups: str) -> dict[str, int]:
        ranked = []
        for at, name in names.items():
            if analyte_name(name) in profile.analytes:
                continue
            fits = [(place, *_ranked_role(name, group)) for place, group in enumerate(groups)]
            for place, role, rank in [fit for fit in fits if fit[1]][:1]:
                # A column that the user mapped beats one that only has the name.
                ranked.append((name == layout.header[at], rank, place, at, role))
        return {role: at for *_, at, role in sorted(ranked, reverse=True)}

    label, long = found_in("label", "sample"), found_in("sample", "result")
    if "ingredients" in label:
        layout.roles = label
    elif {"analyte", "value"} <= long.keys() and not any(
        is_known_analyte(one, profile) for one in names.values()
    ):
        layout.roles = long
    else:
        layout.roles = found_in("sample")
    if "year" not in layout.roles or "date" in layout.roles:
        layout.roles = {role: at for role, at in layout.roles.items() if role not in ("year", "month", "day")}


def _kept_column(wanted: str, layout: Layout, names: dict[int, str], reader: Reader) -> int:
    for at, cell in enumerate(layout.header):
        if is_named(cell, wanted) or is_named(names.get(at, cell), wanted):
            return at
    if wanted in layout.roles:
        return layout.roles[wanted]
    raise reader.error(f"it has no column {quote(wanted)}; it has {listed(layout.header)}")


def listed(names: tuple[str, ...] | list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + more
