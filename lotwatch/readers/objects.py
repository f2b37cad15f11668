"""Records that are objects: messages, or flat ones with a key for each column."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, time
from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec

from lotwatch.readers.blocks import Block, TextBlock
from lotwatch.readers.headers import IGNORE, mapped, role_of
from lotwatch.readers.limits import CHUNK_ROWS, MOST_COLUMNS, MOST_WHOLE_CELLS
from lotwatch.readers.source import Reader
from lotwatch.readers.tables import Table
from lotwatch.records.decoding import decode_messages
from lotwatch.records.messages import SampleMessage
from lotwatch.records.rows import Rows

_MESSAGE_FIELDS = frozenset(SampleMessage.__struct_fields__)
_UNNAMED = "\0"


Entry = tuple[int, Any]  # A line, and a message's bytes or a flat record.


def read_objects(records: Sequence[Any], reader: Reader) -> Iterator[list[Rows]]:
    def entries() -> Iterator[list[Entry]]:
        for start in range(0, len(records), CHUNK_ROWS):
            numbered = enumerate(records[start : start + CHUNK_ROWS], start + 1)
            yield [(at, record if is_flat(record) else _message(record)) for at, record in numbered]

    return read_entries(entries, reader, "record")


def _message(record: Any) -> bytes:
    def plain(value: Any) -> Any:
        return value.tolist() if hasattr(value, "tolist") else cell_text(value)

    # The quick encoder writes NaN as null, which would pass for "not measured".
    with suppress(TypeError, ValueError, RecursionError):
        if b"null" not in (payload := msgspec.json.encode(record, enc_hook=plain)):
            return payload
    try:
        return json.dumps(record, default=plain).encode()
    except (TypeError, ValueError, RecursionError):
        return b"null"


def read_entries(
    entries: Callable[[], Iterable[list[Entry]]], reader: Reader, place: str
) -> Iterator[list[Rows]]:
    table = Table(reader, lambda: (run for run in _runs(entries()) if isinstance(run, Block)), place)
    for run in _runs(entries()):
        yield table.read(run) if isinstance(run, Block) else _read_messages(*run, reader, place)


def _runs(chunks: Iterable[list[Entry]]) -> Iterator[Block | tuple[list[bytes], list[int]]]:
    """Neighbouring flat records as a block, and anything else as messages with their lines."""
    for chunk in chunks:
        for are_messages, run in groupby(chunk, key=lambda entry: type(entry[1]) is bytes):
            lines, contents = map(list, zip(*run, strict=True))
            if are_messages:
                yield contents, lines
            else:
                pairs = zip(contents, lines, strict=True)
                for _, alike in groupby(pairs, key=lambda pair: _main_keys(tuple(pair[0]))):
                    records, their_lines = zip(*alike, strict=True)
                    yield from _flat_blocks(records, their_lines)


@lru_cache(maxsize=256)
def _main_keys(keys: tuple[Any, ...]) -> frozenset[Any]:
    """Records that spell these differently cannot share a header, where only one spelling would count."""
    return frozenset(key for key in keys if role_of(str(key)) in ("id", "time", "product"))


def is_flat(record: Any) -> bool:
    if not isinstance(record, Mapping) or "results" in record or "spectrum" in record:
        return False
    return not record.keys() <= _MESSAGE_FIELDS and len(record) <= MOST_COLUMNS


def cell_text(value: Any) -> str:
    """A typed value as a table would write it."""
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() and abs(value) < 1e16 else str(value)
        # Beside text with decimal commas, 1.032 would be a thousand and thirty-two.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return ", ".join(str(part) for part in value)
    if isinstance(value, Mapping) and "value" in value and value.keys() <= {"value", "unit", "uncertainty"}:
        spread = f" ± {value['uncertainty']}" if value.get("uncertainty") else ""
        return "" if value["value"] is None else f"{value['value']}{spread} {value.get('unit') or ''}"
    return "" if value is None else str(value)


def _flat_blocks(records: Sequence[Mapping[Any, Any]], lines: Sequence[int]) -> Iterator[Block]:
    keys = list({key: None for record in records for key in record})
    if len(records) > 1 and len(keys) * len(records) > MOST_WHOLE_CELLS // 10:
        half = len(records) // 2
        yield from _flat_blocks(records[:half], lines[:half])
        yield from _flat_blocks(records[half:], lines[half:])
        return
    cells = [[cell_text(record.get(key)) for key in keys] for record in records]
    yield TextBlock(tuple(cell_text(key).strip() for key in keys), lines, cells)


def _read_messages(payloads: list[bytes], lines: Sequence[int], reader: Reader, place: str) -> list[Rows]:
    options = reader.options
    source = f"{reader.name} {place}"
    chunk = decode_messages(
        payloads,
        source,
        lines,
        product=options.product or options.fallback_product,
        id_prefix=_UNNAMED,
        zone=options.zone,
        has_analyte=options.profiles.has_analyte,
    )
    for rows in chunk:
        rows.ids = ["" if given[0] == _UNNAMED else given for given in rows.ids]
        rows.columns = [column for column in rows.columns if mapped(column.name, options) != IGNORE]
        rows.descriptors = {n: t for n, t in rows.descriptors.items() if mapped(n, options) != IGNORE}
        if options.keep:
            _keep(rows, options.keep)
    return chunk


def parsed(payload: bytes | None) -> Any:
    """None for what is not JSON. Python writes NaN, which only its own parser reads."""
    for parse in (msgspec.json.decode, json.loads):
        try:
            return parse(payload or b"")
        except (ValueError, RecursionError):
            continue
    return None


def _keep(rows: Rows, names: Iterable[str]) -> None:
    documents = [given if isinstance(given := parsed(one), dict) else {} for one in rows.originals or ()]
    fields = [(d["results"] if isinstance(d.get("results"), dict) else {}) | d for d in documents]
    for name in names:
        rows.descriptors[name] = [cell_text(one.get(name)) or None for one in fields]
        rows.columns = [column for column in rows.columns if column.name != name]
