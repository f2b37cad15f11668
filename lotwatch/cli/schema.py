"""`lotwatch schema`: the JSON Schemas of the messages."""

from typing import Any

import click
import msgspec

from lotwatch.records.alerts import Alert
from lotwatch.records.assessments import Assessment, Rejected
from lotwatch.records.forecasts import Forecast
from lotwatch.records.messages import Command, SampleMessage

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
# By topic, without the prefix "lotwatch.".
_MESSAGES = {
    "results": SampleMessage,
    "spectra": SampleMessage,
    "products": SampleMessage,
    "commands": Command,
    "assessments": Assessment,
    "alerts": Alert,
    "forecasts": Forecast,
    "rejected": Rejected,
}
_VALUE = {"type": ["number", "string", "null"], "examples": [3.82, "<0.02", "ND", "negative"]}
# Results are decoded as anything, so that one bad result costs no other. This is what passes the check.
_RESULT = {
    "anyOf": [
        _VALUE,
        {
            "type": "object",
            "properties": {
                "value": _VALUE,
                "unit": {"type": ["string", "null"]},
                "uncertainty": {"type": ["number", "null"], "minimum": 0},
            },
            "required": ["value"],
            "additionalProperties": False,
        },
    ]
}


def schema_of(topic: str) -> dict[str, Any]:
    definitions = msgspec.json.schema(_MESSAGES[topic])["$defs"]
    schema = definitions.pop(_MESSAGES[topic].__name__)
    if _MESSAGES[topic] is SampleMessage:
        results = next(one for one in schema["properties"]["results"]["anyOf"] if one["type"] == "object")
        results["additionalProperties"] = _RESULT
    return {"$schema": _DIALECT, **schema, "title": f"lotwatch.{topic}", "$defs": definitions}


@click.command("schema")
@click.argument("topic", required=False, type=click.Choice(list(_MESSAGES), case_sensitive=False))
def command(topic: str | None) -> None:
    """Print the JSON Schema of one topic's messages, or an object with all of them by topic."""
    document = schema_of(topic) if topic else {f"lotwatch.{name}": schema_of(name) for name in _MESSAGES}
    click.echo(msgspec.json.format(msgspec.json.encode(document)))
