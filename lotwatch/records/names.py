"""Spelling of product and analyte names."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain, count
from pathlib import Path

LONGEST_NAME = 200
CATALOGUE = "catalogue"
UNKNOWN_PRODUCT = "unknown"
BUILT_IN_PROFILES = Path(__file__).parents[1] / "profiles" / "products"

_UNIT_IN_BRACKETS = re.compile(r"(?P<name>.*\S)\s*[(\[](?P<unit>[^()\[\]]+)[)\]]")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=8192)
def product_name(text: str) -> str:
    """`Raw Milk / Plant A` -> `raw-milk/plant-a`. Every spelling of a built-in product is one product."""
    parts = (re.sub(r"[\s_-]+", "-", part).strip("-") for part in _fold(text).split("/"))
    kind, slash, rest = "/".join(part for part in parts if part).partition("/")
    return _built_in().get(product_key(kind), kind) + slash + rest


def product_key(product: str) -> str:
    """What the spellings that have one profile share."""
    return "/".join(map(squash, product.replace("ized", "ised").split("/")))


@cache
def _built_in() -> dict[str, str]:
    return {product_key(path.stem): path.stem for path in BUILT_IN_PROFILES.glob("*.toml")}


@lru_cache(maxsize=8192)
def analyte_name(text: str) -> str:
    """`Somatic Cells` -> `somatic_cells`. Other punctuation stays, so C18:1 and C18-1 stay apart."""
    return "_".join(_fold(text).split())


@lru_cache(maxsize=8192)
def squash(text: str) -> str:
    """Letters and digits alone, for looking a name up among its known spellings."""
    return "".join(letter for letter in _fold(text) if letter.isalnum())


def split_unit(header: str) -> tuple[str, str | None]:
    """`aflatoxin_m1 (ng/kg)` -> (`aflatoxin_m1`, `ng/kg`)."""
    match = _UNIT_IN_BRACKETS.fullmatch(unicodedata.normalize("NFKC", header).strip())
    return (match["name"], match["unit"].strip()) if match else (header.strip(), None)


def stand_ins() -> Iterator[str]:
    """Names to hold alerts that belong to no product. Each partition owns one of them."""
    return chain([UNKNOWN_PRODUCT], (f"{UNKNOWN_PRODUCT}/{number}" for number in count(1)))
