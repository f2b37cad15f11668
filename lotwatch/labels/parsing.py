"""The grammar of a printed ingredient list: brackets, quantities, warnings and denials."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from lotwatch.labels.words import fold, stems

# The longest list among 8,825 US products has 2,532 characters.
MAX_CHARS = 20_000
MAX_DEPTH = 32
_LONGEST_PHRASE = 300  # Text with no commas is cut, so that the caches keyed by phrase stay small.


class UnreadableListError(ValueError):
    """The text is no ingredient list. The message says why."""


class Ingredient(NamedTuple):
    """One phrase of a list. The parts of a compound follow it, one level deeper."""

    text: str
    key: str
    depth: int


class IngredientList(NamedTuple):
    """What a pack says that it holds, and what it only warns of ("may contain")."""

    listed: tuple[Ingredient, ...]
    warned: tuple[Ingredient, ...]


class _Mood(Enum):
    LISTING = 0
    WARNING = 1
    DENYING = 2


_AMOUNT = r"(?:(?<![\d.])\d{1,3}(?:\.\d{1,4}|,\d{1,2})?|\.\d{1,4}|\b(?:one|two)) ?(?:%|percent\b)"
_PERCENTAGE = re.compile(_AMOUNT)
_PLACE = r"(?:facilit(?:y|ies)|equipment|plant|lines?|factory|bakery|kitchen|premises|environment|machinery)"
# A claim before a name denies nothing of it, as in "no sugar added milk chocolate".
_CLAIM = r"""no\ (?!more\b|greater\b)(?:[a-z -]{1,40}?\ added|(?:added\ )?(?:sugars?|salt|fat))\b
    (?!\ (?:n?or|and|added|except)\b)"""
_MARK = re.compile(
    rf"""(?P<open>[(\[{{])|(?P<close>[)\]}}])|(?P<comma>[,;:|•·、])|(?P<stop>\.(?!\d)|[!。])
    |\b(?:
      (?P<warning>(?:may|might|can|could)\ (?:also\ )?(?:contains?|include|have)
        |(?:contains?\ )?traces?\ (?:amounts?\ )?of|not\ suitable\ for
        |(?:made|produced|manufactured|processed|pack(?:ag)?ed|prepared|baked)\ (?:in|on|at|using)
         \ [a-z -]{{0,40}}?\b{_PLACE})
      |(?P<denial>(?<!fat.)free\ (?:from|of)|contains?\ no|does\ not\ contain|made\ without)
      |(?P<aside>{_CLAIM}|(?:no|without)\ (?!more\b|greater\b)[a-z][^,;:.()\[\]{{}}]*)
      |(?P<contains>contains?)
      |(?P<quantity>(?:less|not?\ more|no\ greater)\ than|or\ less
        |(?:one|two)\ or\ more|each\ of|up\ to|containing)
    )\b""",
    re.VERBOSE,
)
_CONTINUES = re.compile(r"\b(?:that|which)\b")  # "Made on a line that contains milk" is still a warning.
# The stops in "yellow no. 5" and "vit. D" end no sentence.
_ABBREVIATION = re.compile(r"\bno\.? ?(?=\d)|(?<=\bvit)\.|(?<=\bincl)\.|(?<=\be)\.g\.")
_AFTERTHOUGHT = re.compile(r"(?:^|(?<=\.))([^.()\[\]]{1,120}) may be present")
_PLACEHOLDERS = frozenset({"n and a", "na", "nan", "none", "null", "unknown", "not avail", "tbd", "see pack"})


def _tidy(text: str) -> str:
    # Line ends part the ingredients only where commas do not; elsewhere they are wrapped lines.
    text = " ".join(fold(text if "," in text else text.replace("\n", ",")).split())
    text = _ABBREVIATION.sub(" ", text)
    if "%" in text or "percent" in text:
        text = _PERCENTAGE.sub("", text)
    return _AFTERTHOUGHT.sub(r" may contain \1", text) if "may be present" in text else text


def _phrases(text: str) -> Iterator[tuple[str, int, _Mood]]:
    """Each phrase with its depth and mood. A mood lasts until its sentence or its bracket ends."""
    moods = [_Mood.LISTING]
    start = 0
    for mark in _MARK.finditer(text):
        phrase = text[start : mark.start()]
        yield phrase, len(moods) - 1, moods[-1]
        start = mark.end()
        match mark.lastgroup:
            case "open" if len(moods) > MAX_DEPTH:
                raise UnreadableListError(f"the ingredient list nests more than {MAX_DEPTH} brackets deep")
            case "open":
                moods.append(moods[-1])
            case "close" if len(moods) > 1:
                moods.pop()
            case "warning":
                moods[-1] = _Mood.WARNING
            case "denial":
                moods[-1] = _Mood.DENYING
            case "stop" | "contains" if mark.lastgroup == "stop" or not _CONTINUES.search(phrase):
                moods[-1] = moods[-2] if len(moods) > 1 else _Mood.LISTING
    yield text[start:], len(moods) - 1, moods[-1]


def parse(text: str) -> IngredientList:
    """Read a list as printed. Unbalanced brackets, which are common on packs, are tolerated."""
    if len(text) > MAX_CHARS:
        raise UnreadableListError(
            f"the ingredient list has {len(text):,} characters, and at most {MAX_CHARS:,} are read"
        )
    found: dict[_Mood, list[Ingredient]] = {mood: [] for mood in _Mood}
    for phrase, depth, mood in _phrases(_tidy(text)):
        for piece in (phrase,) if len(phrase) <= _LONGEST_PHRASE else textwrap.wrap(phrase, _LONGEST_PHRASE):
            key = stems(piece)
            if key and key not in _PLACEHOLDERS:
                found[mood].append(Ingredient(piece.strip(" *-+†"), key, depth))
    if not found[_Mood.LISTING]:
        raise UnreadableListError(
            "the ingredient list names no ingredient" if text.strip() else "the ingredient list is empty"
        )
    return IngredientList(without(found[_Mood.LISTING], lambda _: False), tuple(found[_Mood.WARNING]))


def without(listed: Sequence[Ingredient], unwanted: Callable[[str], bool]) -> tuple[Ingredient, ...]:
    """The list as it would read had the unwanted phrases never been printed: no gap marks their place."""
    kept: list[Ingredient] = []
    enclosing: list[int] = []
    for item in listed:
        while enclosing and enclosing[-1] >= item.depth:
            enclosing.pop()
        if not unwanted(item.key):
            kept.append(item if item.depth == len(enclosing) else item._replace(depth=len(enclosing)))
            enclosing.append(item.depth)
    return tuple(kept)


def parts_of(listed: Sequence[Ingredient], at: int) -> Sequence[Ingredient]:
    """Everything in the brackets after the ingredient at `at`."""
    end = at + 1
    while end < len(listed) and listed[end].depth > listed[at].depth:
        end += 1
    return listed[at + 1 : end]
