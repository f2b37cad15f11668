"""An analyser's export, as FOSS writes it: replicates, their Mean and Sd, and Clean and Zero rows."""

import re
from collections.abc import Iterable, Iterator

from lotwatch.readers.dialects import Record
from lotwatch.readers.headers import Layout
from lotwatch.readers.ids import Repeats
from lotwatch.readers.means import cell_at, completed, end_in_mean, end_in_mean_and_sd, result_columns
from lotwatch.readers.source import Reader

_MEAN = "mean|average|avg|mittelwert|moyenne|media|média|gennemsnit|平均值|平均|среднее"
_SUMMARY = (
    "sd|s\\.d|stdev|std\\.? ?dev|std|standard deviation|stabw|[eé]cart[- ]type|rsd|cv|min|max|"
    "minimum|maximum|median|range|count|(?:sub|grand )?totals?|sum|summe|gesamt|标准差|合计|总计|итого"
)
_UPKEEP = "clean(?:ing)?|zero(?:[- ]?set(?:ting)?)?|rinse|calibration|reinigung|nullung|清洗|调零"
# Lets a reader tell quickly that a stretch has no such rows.
ANY_MARKER = f"(?:{_MEAN}|{_SUMMARY}|{_UPKEEP})(?:[^a-z0-9]|$)"

_MARKER = re.compile(
    rf"(?P<mean>{_MEAN})[.:]?|(?P<summary>{_SUMMARY})[.:]?|(?P<upkeep>{_UPKEEP})(?: \d{{1,2}})?",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(?P<summary>(?:grand )?total|sum|mean|average|合计|总计):?", re.IGNORECASE)
_MARKED_ROLES = ("replicate", "sample_type", "id", "date", "time")
_MOST_REPLICATES = 50


class Replicates:
    """Leaves one record for each measurement. Replicates with no Mean row after them all stay."""

    def __init__(self, reader: Reader) -> None:
        self.from_analyser = False
        self._reader, self._repeats = reader, Repeats(reader)
        self._has_means = False
        self._held: list[Record] = []

    def sift(self, records: Iterable[Record], layout: Layout) -> Iterator[Record]:
        roles = layout.roles
        self.from_analyser |= "replicate" in roles
        marking = [roles[role] for role in ("replicate", "sample_type", "id") if role in roles]
        marking = [at for at in marking or [0] if at not in layout.kept.values() or at == roles.get("id")]
        # A supplier may be called Max, and a class "clean".
        named = marking == [0] and not (
            {roles.get(role) for role in _MARKED_ROLES} | layout.analytes.keys()
        ) & {0}
        pattern = _TOTAL if named else _MARKER
        for record in records:
            kind, word, column = _marker(record[1], marking, pattern)
            if kind == "mean" and (
                self._is_of_held(record[1], column, layout) or column == roles.get("replicate")
            ):
                yield from self._use_mean(record, column, layout)
            elif kind:
                yield from self.release(layout)
                self.from_analyser |= kind == "upkeep"
                self._reader.note(f'rows marked "{word.capitalize()}" are not samples, and are left out')
            else:
                if self._held and not self._continues(record[1], layout):
                    yield from self.release(layout)
                self._held.append(record)

    def release(self, layout: Layout, *, unless_awaited: bool = False) -> Iterator[Record]:
        """The records held back in case a Mean row followed them."""
        held, self._held = self._held, []
        if unless_awaited and self._has_means and self._reader.options.await_means:
            return
        if self.from_analyser and end_in_mean_and_sd(held, layout):
            self._reader.note("unmarked Mean and Sd rows were told by their values; the means are used")
            line, mean = held[-2]
            held = [(line, completed(mean, held[:-2], layout, None))]
        for record in held:
            yield self._named(record, layout)

    def _continues(self, cells: list[str], layout: Layout) -> bool:
        roles = layout.roles
        if "id" not in roles or "revision" in roles or len(self._held) >= _MOST_REPLICATES:
            return False
        first = self._held[0][1]
        number = cell_at(cells, roles["replicate"]) if "replicate" in roles else ""
        restarts = number and number == cell_at(first, roles["replicate"])
        return not restarts and cell_at(cells, roles["id"]) == cell_at(first, roles["id"])

    def _is_of_held(self, cells: list[str], column: int, layout: Layout) -> bool:
        """A Mean in the id column is of the replicates above it, or else of a whole report."""
        if column != layout.roles.get("id", 0):
            return bool(self._held)
        return len(self._held) > 1 and (self.from_analyser or end_in_mean([*self._held, (0, cells)], layout))

    def _use_mean(self, record: Record, column: int, layout: Layout) -> Iterator[Record]:
        line, cells = record
        held, self._held = self._held, []
        replicates = _stood_for(cells, column, held, layout)
        yield from (self._named(one, layout) for one in held if one not in replicates)
        if replicates:
            cells = completed(cells, replicates, layout, column)
        self._has_means = True
        self._reader.note("replicates are replaced by their Mean rows")
        yield self._named((line, cells), layout)

    def _named(self, record: Record, layout: Layout) -> Record:
        at, (line, cells) = layout.roles.get("id"), record
        if (
            not self.from_analyser
            or at is None
            or at >= len(cells)
            or layout.is_long
            or "revision" in layout.roles
        ):
            return record
        return line, [*cells[:at], self._repeats.distinct(cells[at].strip()), *cells[at + 1 :]]


def _stood_for(mean: list[str], column: int, held: list[Record], layout: Layout) -> list[Record]:
    """Those of the held records that this Mean row, which is marked in `column`, can replace."""
    for at in (layout.roles[role] for role in ("id", "analyte") if role in layout.roles):
        if held and (own := (at != column and cell_at(mean, at)) or cell_at(held[-1][1], at)):
            held = [record for record in held if cell_at(record[1], at) == own]
    # A row that ends early has no place for their last results.
    beyond = [at for at in result_columns(layout) if at >= len(mean)]
    return [record for record in held if not any(cell_at(record[1], at) for at in beyond)]


def _marker(cells: list[str], columns: list[int], pattern: re.Pattern[str]) -> tuple[str | None, str, int]:
    for at in columns:
        if found := pattern.fullmatch(cell_at(cells, at)):
            return found.lastgroup, found[0].rstrip("0123456789.: "), at
    return None, "", 0
