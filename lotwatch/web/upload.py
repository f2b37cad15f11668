"""The console's upload: a file goes through the same readers as on the command line."""

import asyncio
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from aiohttp import BodyPartReader, web

from lotwatch.errors import LotwatchError, StoreError, quote
from lotwatch.profiles.reading import Axis, DateOrder, DecimalMark, Scale
from lotwatch.readers import ReadOptions, read_file
from lotwatch.records.assessments import LEVELS, Assessment, Rejected
from lotwatch.records.names import LONGEST_NAME
from lotwatch.web.backend import BACKEND, READER
from lotwatch.web.intake import INTAKE, Receipt, checked_product
from lotwatch.web.pages import PAGE_ROWS, in_thread, render

LARGEST_FILE_BYTES = 200_000_000

routes = web.RouteTableDef()
# One file is read at a time, because some formats are read whole.
READING = web.AppKey("reading", asyncio.Lock)

_CHOICES = {
    name: get_args(words)
    for name, words in (("date_order", DateOrder), ("decimal", DecimalMark), ("scale", Scale), ("axis", Axis))
}
_TEXTS = ("product", "ignore", "encoding", "sheet")


@dataclass
class Summary:
    """What came of a file, in bounded space."""

    title: str
    levels: Counter[str] = field(default_factory=Counter)
    others: Counter[str] = field(default_factory=Counter)
    worst: list[Assessment] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""

    def add(self, receipt: Receipt) -> None:
        self.levels.update(sample.level for sample in receipt.assessments)
        self.others.update(
            rejected=len(receipt.rejected), repeats=receipt.duplicates, pending=receipt.pending
        )
        ranked = sorted([*self.worst, *receipt.assessments], key=lambda sample: -LEVELS.index(sample.level))
        self.worst, self.rejected = ranked[:PAGE_ROWS], (self.rejected + receipt.rejected)[:PAGE_ROWS]


@routes.get("/upload")
@in_thread
def upload_page(request: web.Request) -> web.Response:
    products = sorted({*request.app[BACKEND].profiles.names, *request.app[READER].products()})
    return render(request, "upload.html", products=products, choices=_CHOICES, largest=LARGEST_FILE_BYTES)


@routes.post("/upload")
async def upload(request: web.Request) -> web.Response:
    with TemporaryDirectory(prefix="lotwatch-") as folder:
        path = Path(folder) / "upload"
        fields = await _receive(request, path)
        summary, status = Summary(fields["name"]), 200
        chunks = read_file(path, _options(request, fields, summary))
        try:
            async with request.app[READING]:
                while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
                    summary.add(await request.app[INTAKE].take_rows(chunk))
        except LotwatchError as error:
            # Only 503 tells a program that the same file must be sent again.
            summary.error, status = str(error), 503 if isinstance(error, StoreError) else 422
    return render(request, "sent.html", status, summary=summary)


async def _receive(request: web.Request, path: Path) -> dict[str, str]:
    """Save the file, and return its name and the form's other fields."""
    if request.content_type != "multipart/form-data":
        raise web.HTTPBadRequest(text="send the file as multipart/form-data")
    if not 0 < (request.content_length or 0) <= LARGEST_FILE_BYTES:
        text = f"an upload states its length, which is at most {LARGEST_FILE_BYTES:,} bytes"
        raise web.HTTPRequestEntityTooLarge(LARGEST_FILE_BYTES, request.content_length or 0, text=text)
    fields = {}
    try:
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader):
                continue
            if part.name == "file" and part.filename:
                if "name" in fields:
                    raise ValueError("it has several files, and one is taken at a time")
                fields["name"] = part.filename.encode(errors="replace").decode()[-LONGEST_NAME:]
                with path.open("wb") as file:
                    while piece := await part.read_chunk(1 << 20):
                        file.write(piece)
            elif part.name in (*_TEXTS, *_CHOICES) and (text := (await part.read()).decode().strip()):
                fields[part.name] = text
    except ValueError as error:
        raise web.HTTPBadRequest(text=f"the form cannot be read: {error}") from None
    except OSError as error:
        raise web.HTTPInsufficientStorage(text=f"cannot save the upload: {error.strerror}") from None
    if "name" not in fields:
        raise web.HTTPBadRequest(text="choose a file")
    return fields


def _options(request: web.Request, fields: dict[str, Any], summary: Summary) -> ReadOptions:
    for name, words in _CHOICES.items():
        if fields.get(name, words[0]) not in words:
            raise web.HTTPBadRequest(text=f"{name} is {quote(fields[name])}; use one of {', '.join(words)}")
    backend = request.app[BACKEND]
    given: dict[str, Any] = fields | {
        "product": checked_product(fields.get("product")),
        "ignore": tuple(filter(None, map(str.strip, fields.get("ignore", "").split(",")))),
    }
    return ReadOptions(
        **given, profiles=backend.profiles, zone=backend.settings.zone, note=summary.notes.append
    )
