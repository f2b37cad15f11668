"""The JSON messages that come in."""

from typing import Annotated, Any, Literal

import msgspec

from lotwatch.records.names import LONGEST_NAME
from lotwatch.records.spectra import MOST_POINTS

LARGEST_MESSAGE_BYTES = 1_000_000
MOST_ANALYTES = 1024
LONGEST_INGREDIENTS = 20_000
MOST_FAULTS = 10
LONGEST_TEXT = 2000
HIGHEST_REVISION = 1_000_000

DESCRIPTORS = ("site", "lot", "supplier", "region", "instrument", "claimed")

Name = Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]
Text = Annotated[str, msgspec.Meta(max_length=LONGEST_TEXT)]
Points = Annotated[list[float], msgspec.Meta(max_length=MOST_POINTS)]


class SpectrumMessage(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """The axis is `wavenumbers`, or `start` and `step`, in cm-1 and in either direction."""

    values: Points
    wavenumbers: Points | None = None
    start: float | None = None
    step: float | None = None
    scale: Name = "absorbance"


class Label(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """A packaged food as its label gives it."""

    ingredients: str
    name: str | None = None
    brand: str | None = None
    categories: str | None = None
    price: float | None = None


class SampleMessage(msgspec.Struct, omit_defaults=True, gc=False):
    """Results, a spectrum or a label. Messages with one `product` and `id` are one sample.

    A result is a number, text such as "<0.02" or "negative", or {"value", "unit", "uncertainty"}.
    `time` is ISO 8601. `control` marks an instrument's control sample, which is no lot of food.
    `faults` says what the sender could not read, so that it too becomes a rejected record.
    """

    id: Name | None = None
    product: Name | None = None
    time: Name | None = None
    revision: Annotated[int, msgspec.Meta(ge=0, le=HIGHEST_REVISION)] = 1
    site: Name | None = None
    lot: Name | None = None
    supplier: Name | None = None
    region: Name | None = None
    instrument: Name | None = None
    claimed: Name | None = None
    control: bool = False
    results: Annotated[dict[str, Any], msgspec.Meta(max_length=MOST_ANALYTES)] | None = None
    spectrum: SpectrumMessage | None = None
    ingredients: Annotated[str, msgspec.Meta(max_length=LONGEST_INGREDIENTS)] | None = None
    name: Text | None = None
    brand: Text | None = None
    categories: Text | list[Text] | None = None
    price: Annotated[float, msgspec.Meta(ge=0, le=1e12)] | None = None
    faults: Annotated[list[Text], msgspec.Meta(max_length=MOST_FAULTS)] | None = None

    def add_result(self, name: str, value: Any) -> None:
        if self.results is None:
            self.results = {}
        while name in self.results:
            name += " "  # Both values reach the check that finds an analyte given twice.
        self.results[name] = value


class Command(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An operator's action. `accept` takes the product's current run of atypical samples as normal."""

    action: Literal["acknowledge", "close", "accept"]
    product: Name
    by: Name
    alert_id: Name | None = None
    why: Text = ""
