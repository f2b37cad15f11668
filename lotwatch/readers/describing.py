"""The columns that describe a sample: its id, product, revision, lot and so on."""

import re
from collections import defaultdict
from fnmatch import translate

import numpy as np

from lotwatch.errors import quote
from lotwatch.readers.blocks import Block
from lotwatch.readers.headers import Layout
from lotwatch.readers.ids import AGAIN
from lotwatch.readers.long import products_named
from lotwatch.readers.source import Reader
from lotwatch.records.messages import DESCRIPTORS, HIGHEST_REVISION
from lotwatch.records.names import CATALOGUE, LONGEST_NAME, UNKNOWN_PRODUCT, product_name, squash
from lotwatch.records.rows import Fault, Rows

_YES = frozenset(["1", "10", "true", "yes", "y", "x", "control", "wahr", "ja", "是"])
_CONTROL_TYPES = frozenset(["pilot", "control", "qc", "calibration", "质控"])
_PILOTS = ("pilot", "pilot[ _-][0-9]*", "pilot[0-9]*", "pilot sample*", "pilot milk*")
_MOST_NOTED_PRODUCTS = 5


def default_product(reader: Reader) -> str:
    if not (product := product_name(reader.options.product or reader.options.fallback_product or "")):
        raise reader.error("it names no product; say what was sampled with --product")
    return product


def by_product(block: Block, layout: Layout, reader: Reader) -> dict[str, Block]:
    options = reader.options
    default = product_name(options.product or "") or (CATALOGUE if "ingredients" in layout.roles else "")
    if "product" not in layout.roles:
        return {default or default_product(reader): block}
    texts = products_named(block, layout) if layout.is_long else block.texts(layout.roles["product"])
    renamed = {product_name(given): meant for given, meant in options.profile.reading.products.items()}
    products = {
        text: product_name(renamed.get(product_name(text), text)[:LONGEST_NAME]) or default or UNKNOWN_PRODUCT
        for text in dict.fromkeys(texts)
    }
    unchecked = [text for text, name in products.items() if not options.profiles.of(name).name]
    for text in unchecked[:_MOST_NOTED_PRODUCTS] if options.profile.limits else ():
        reader.note(
            f"the product {quote(text)} has no profile, so its rows get no limit checks; if it is "
            f"{options.profile.name}, give --ignore {quote(layout.title(layout.roles['product']))} "
            "or list it in the profile's [reading.products]"
        )
    if len(set(products.values())) == 1:
        return {products[texts[0]]: block}
    groups: dict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(texts):
        groups[products[text]].append(row)
    return {product: block.take(rows) for product, rows in groups.items()}


def describe(rows: Rows, block: Block, layout: Layout, reader: Reader) -> None:
    """Fill in all but the times and results. An id that is not given stays empty."""
    roles = layout.roles
    if "id" in roles:
        rows.ids = _names(block, layout, roles["id"], rows.faults)
    for name, at in ({name: roles[name] for name in DESCRIPTORS if name in roles} | layout.kept).items():
        texts = _names(block, layout, at, rows.faults)
        if name in layout.kept or any(texts):
            rows.descriptors[name] = texts if all(texts) else [text or None for text in texts]  # type: ignore[assignment]
    if "revision" in roles:
        rows.revisions = _revisions(
            block.texts(roles["revision"]), layout.title(roles["revision"]), rows.faults
        )
    if rows.product == UNKNOWN_PRODUCT:
        cause = "no product is named, so no limits can be found; give --product"
        rows.faults += [Fault(row, "product", cause) for row in range(len(rows))]
    rows.controls = _controls(rows.ids, block, layout, reader)
    if rows.controls is not None:
        # Each run of a control has the same name, which is what ties them together.
        marked = zip(rows.ids, rows.controls.tolist(), strict=True)
        rows.ids = [given.removesuffix(AGAIN) if control else given for given, control in marked]


def _names(block: Block, layout: Layout, column: int, faults: list[Fault]) -> list[str]:
    texts = block.texts(column)
    if block.longest(column) <= LONGEST_NAME:
        return texts
    cause = f"it is longer than {LONGEST_NAME} characters"
    faults += [
        Fault(row, layout.title(column), cause) for row, t in enumerate(texts) if len(t) > LONGEST_NAME
    ]
    return [text if len(text) <= LONGEST_NAME else "" for text in texts]


def _revisions(texts: list[str], title: str, faults: list[Fault]) -> np.ndarray:
    read = {}
    for text in set(texts):
        found = re.fullmatch(r"(\d{1,7})(?:[.,]0*)?", text or "1")
        if found and int(found[1]) <= HIGHEST_REVISION:
            read[text] = int(found[1])
    for row, text in enumerate(texts):
        if text not in read:
            faults.append(
                Fault(row, title, f"{quote(text)} is not a whole number up to {HIGHEST_REVISION:,}")
            )
    return np.array([read.get(text, 1) for text in texts], np.int32)


def _controls(ids: list[str], block: Block, layout: Layout, reader: Reader) -> np.ndarray | None:
    marked = np.zeros(len(ids), bool)
    for role, words in (("control", _YES), ("sample_type", _CONTROL_TYPES)):
        if role in layout.roles:
            marked |= np.array([squash(text) in words for text in block.texts(layout.roles[role])])
    patterns = reader.options.profile.reading.controls + _PILOTS
    if len(patterns) > len(_PILOTS) or ("id" in layout.roles and block.starts(layout.roles["id"], "pilot")):
        fits = re.compile("|".join(map(translate, patterns)), re.IGNORECASE).match
        marked |= np.array([fits(text.removesuffix(AGAIN)) is not None for text in ids])
    return marked if marked.any() else None
