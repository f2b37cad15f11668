"""JSON bytes -> messages. Whatever can be saved of a bad message is still read."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from lotwatch.records.messages import DESCRIPTORS, LARGEST_MESSAGE_BYTES, SampleMessage

Problems = list[tuple[str | None, str]]


class _Exact(SampleMessage, forbid_unknown_fields=True):
    pass


class Parsed(NamedTuple):
    """A message for every payload. The other two are by position."""

    messages: list[SampleMessage]
    problems: dict[int, Problems]
    other_fields: dict[int, dict[str, Any]]


_decode = msgspec.json.Decoder(_Exact).decode
_FIELD_TYPES = {field.name: field.type for field in msgspec.structs.fields(SampleMessage)}
_TEXT_FIELDS = frozenset(["id", "product", "time", *DESCRIPTORS])


def parse_messages(payloads: Sequence[bytes | None]) -> Parsed:
    parsed = messages, problems, other_fields = Parsed([], {}, {})
    for position, payload in enumerate(payloads):
        if payload and len(payload) <= LARGEST_MESSAGE_BYTES:
            try:
                messages.append(_decode(payload))
                continue
            except (ValueError, RecursionError):
                pass
        try:
            document = _document(payload)
        except ValueError as error:
            message, found = SampleMessage(), Problems([(None, str(error))])
        else:
            message, found = _salvage(document)
            other_fields[position] = {name: document[name] for name in document if name not in _FIELD_TYPES}
        if found:
            problems[position] = found
        messages.append(message)
    return parsed


def _document(payload: bytes | None) -> dict[str, Any]:
    """Raises ValueError with the cause."""
    if not payload:
        raise ValueError("the message is empty")
    if len(payload) > LARGEST_MESSAGE_BYTES:
        raise ValueError(
            f"the message has {len(payload):,} bytes, and the limit is {LARGEST_MESSAGE_BYTES:,}"
        )
    try:
        document = _load(payload)
    except RecursionError:
        raise ValueError("the message is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"the message is not JSON: {error}") from None
    if not isinstance(document, dict):
        raise ValueError("the message is JSON, but not an object")
    return document


def _load(payload: bytes) -> Any:
    with suppress(ValueError):
        return msgspec.json.decode(payload)
    # Only this parser accepts NaN. Half of a surrogate pair is legal too, but could never be written out.
    return json.loads(json.dumps(json.loads(payload), ensure_ascii=False).encode(errors="replace"))


def _salvage(document: dict[str, Any]) -> tuple[SampleMessage, Problems]:
    """Field by field if need be, so that one bad field costs no other."""
    with suppress(msgspec.ValidationError):
        return msgspec.convert(document, SampleMessage), []
    fields: dict[str, Any] = {}
    problems: Problems = []
    for name, value in document.items():
        if name in _FIELD_TYPES and value is not None:
            given = str(value) if name in _TEXT_FIELDS and type(value) is int else value
            try:
                fields[name] = msgspec.convert(given, _FIELD_TYPES[name], strict=False)
            except msgspec.ValidationError as error:
                problems.append((name, str(error)[:200]))
    return SampleMessage(**fields), problems
