"""Sends corrected records again, to `lotwatch serve` or to Kafka."""

import json
from contextlib import suppress
from urllib.parse import quote

import msgspec

from lotwatch.errors import LotwatchError
from lotwatch.records.assessments import Rejected
from lotwatch.records.corrections import named
from lotwatch.records.decoding import decode_messages
from lotwatch.streams.connection import Kafka
from lotwatch.watch.client import Client


class _Answer(msgspec.Struct):
    assessments: list[msgspec.Raw] | None = None
    rejected: list[Rejected] = []
    error: str = "that is not how `lotwatch serve` answers"


def _unwrapped(line: bytes) -> tuple[str | None, bytes]:
    """The id of what a line corrects, and the record. It comes from `export`, or from `--format jsonl`."""
    with suppress(ValueError, RecursionError):
        listed = msgspec.json.decode(line, type=Rejected)
        return listed.rejected_id, named(listed.record.encode(), listed.sample_id, listed.product)
    with suppress(ValueError, RecursionError):
        if isinstance(message := json.loads(line), dict) and "rejected_id" in message:
            return str(message.pop("rejected_id")), json.dumps(message, ensure_ascii=False).encode()
    return None, line


def correct(server: Client, line: bytes) -> list[Rejected]:
    """What was rejected again."""
    rejected_id, record = _unwrapped(line)
    status, body = 404, b""
    if rejected_id:
        status, body = server.post(f"/v1/rejected/{quote(rejected_id, safe='')}", record)
    if status == 404:  # It is past retention, or from another console, so it goes as a new record.
        status, body = server.post("/v1/samples", record)
    try:
        answer = msgspec.json.decode(body, type=_Answer)
    except ValueError:
        answer = _Answer()
    if answer.assessments is None:
        raise LotwatchError(f"{server.name} answered {status}: {answer.error}")
    return answer.rejected


def publish(lines: list[bytes], kafka: Kafka) -> None:
    """The workers judge them, so one that is still wrong comes back on the topic."""
    from lotwatch.streams.publisher import Publisher, topic_of

    with Publisher(kafka) as publisher:
        for _, record in map(_unwrapped, lines):
            [rows] = decode_messages([record], "", [0])
            publisher.send_bytes(topic_of(rows, 0), rows.product, record)
