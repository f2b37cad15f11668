"""One result as it was reported: a number, a bound, or the outcome of a screen."""

import math
import re
import unicodedata
from functools import lru_cache
from typing import Any, Final

import msgspec

from lotwatch.errors import quote

MISSING: Final = 0
MEASURED: Final = 1
BELOW: Final = 2
ABOVE: Final = 3
POSITIVE: Final = 4
NEGATIVE: Final = 5
INVALID: Final = 6  # Reported, but unusable: the sample cannot pass on it.

LARGEST_VALUE = 1e30
LONGEST_TEXT = 100

_NOT_TESTED = ["nt", "not tested", "not measured", "not analysed", "not analyzed", "no result", "未检测"]
_BLANKS = frozenset(["", "-", "--", "—", "–", "/", "na", "n/a", "n.a.", "null", *_NOT_TESTED])
_OUTCOMES = {
    **dict.fromkeys(
        ["positive", "pos", "positiv", "positif", "positivo", "+", "detected", "present", "阳性", "检出"],
        POSITIVE,
    ),
    **dict.fromkeys(["negative", "neg", "negativ", "négatif", "negativo", "absent", "阴性"], NEGATIVE),
}
_NUMBER = r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?"
_UNIT = r"(?:[^\W\d_]|[%°/])[^±]*?"
_NON_DETECT = r"(?:<\s*)?(?:lo[dqr]|[mb]?[dq]l|rl|n\.?\s?d\.?|not detected|non-?detect|未检出)"
_RESULT = re.compile(
    rf"(?:(?P<below>{_NON_DETECT}\s*[(:=]?\s*<?|<=?|≤)|(?P<above>>=?|≥))?\s*"
    rf"(?:(?P<value>{_NUMBER})\s*(?:(?:±|\+/-)\s*(?P<uncertainty>{_NUMBER}))?\s*(?P<unit>{_UNIT})?)?\s*\)?",
    re.IGNORECASE,
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


class Measurement(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """`value` is the bound of a censored result, and NaN where there is no number."""

    kind: int
    value: float = math.nan
    uncertainty: float = 0.0
    unit: str | None = None

    def written(self) -> float | str:
        """As it is written in messages."""
        if self.kind == MEASURED:
            return self.value
        if self.kind == BELOW:
            return "ND" if math.isnan(self.value) else f"<{self.value:.12g}"
        if self.kind == ABOVE:
            return f">{self.value:.12g}"
        return {POSITIVE: "positive", NEGATIVE: "negative"}.get(self.kind, "invalid")

    def shown(self, unit: str | None = None) -> str:
        """As it is written in a sentence."""
        text = f"{self.value:.12g}" if self.kind == MEASURED else str(self.written())
        if self.uncertainty:
            text += f" ± {self.uncertainty:.12g}"
        return f"{text} {unit}" if unit and unit != "1" and not math.isnan(self.value) else text

    def agrees_with(self, other: "Measurement") -> bool:
        return self.written() == other.written() and self.uncertainty == other.uncertainty


NOTHING = Measurement(MISSING)


def read_cell(cell: Any) -> Measurement:
    """Read a JSON value or a table's cell. Raises ValueError with the cause."""
    if cell is None:
        return NOTHING
    if isinstance(cell, str):
        if len(cell) > LONGEST_TEXT:
            raise ValueError(f"{quote(cell)} is not a number")
        return _read_text(cell)
    if isinstance(cell, dict):
        return _read_object(cell)
    return Measurement(MEASURED, _finite(cell))


def _finite(number: Any) -> float:
    if isinstance(number, bool):
        raise ValueError(f'{str(number).lower()} is not a number; write "positive" or "negative"')
    if not isinstance(number, int | float):
        raise ValueError(f"expected a number, got a {type(number).__name__}")
    if not abs(number) <= LARGEST_VALUE:
        raise ValueError(f"{quote(number)} is not a finite number of a usable size")
    return float(number)


def _read_number(text: str) -> float:
    if _THOUSANDS_OR_DECIMALS.fullmatch(text):
        raise ValueError(
            f"{quote(text)} is ambiguous: the comma may mark thousands or decimals (see --decimal)"
        )
    return _finite(float(text.replace(",", ".")))


@lru_cache(maxsize=4096)
def _read_text(cell: str) -> Measurement:
    text = unicodedata.normalize("NFKC", cell.replace("º", "°")).replace("−", "-").strip()
    word = text.casefold()
    if word in _BLANKS:
        return NOTHING
    if outcome := _OUTCOMES.get(word.rstrip(".!。")):
        return Measurement(outcome)
    match = _RESULT.fullmatch(text)
    if match and match["value"]:
        kind = BELOW if match["below"] else ABOVE if match["above"] else MEASURED
        spread = abs(_read_number(match["uncertainty"])) if match["uncertainty"] else 0.0
        return Measurement(kind, _read_number(match["value"]), spread, match["unit"])
    if match and match["below"] and any(map(str.isalpha, text)):
        return Measurement(BELOW)
    if word in ("pass", "fail", "passed", "failed", "ok", "yes", "no", "true", "false"):
        raise ValueError(f'{quote(cell)} is not a number; write "positive" or "negative"')
    raise ValueError(f"{quote(cell)} is not a number")


def _read_object(cell: dict[str, Any]) -> Measurement:
    # A field such as "units" or "censored" that was passed over would change what the value means.
    if unknown := cell.keys() - {"value", "unit", "uncertainty"}:
        raise ValueError(f"unknown field {quote(min(unknown))}; expected value, unit and uncertainty")
    if "value" not in cell or isinstance(cell["value"], dict):
        raise ValueError('expected a number or text in "value"')
    read = read_cell(cell["value"])
    unit, spread = cell.get("unit"), cell.get("uncertainty")
    if unit is not None and (not isinstance(unit, str) or len(unit) > LONGEST_TEXT):
        raise ValueError(f"{quote(unit)} is not a unit")
    if spread is not None and _finite(spread) < 0:
        raise ValueError(f"the uncertainty {spread} is negative")
    return Measurement(read.kind, read.value, float(spread or read.uncertainty), read.unit or unit or None)
