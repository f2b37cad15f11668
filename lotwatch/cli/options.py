"""Options that several commands share, and what is built from them."""

import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from lotwatch.cli import CANNOT_START as CANNOT_START
from lotwatch.errors import quote
from lotwatch.profiles.loader import Profiles
from lotwatch.records.assessments import Rejected
from lotwatch.records.names import LONGEST_NAME, product_name
from lotwatch.reports.cells import shown
from lotwatch.settings import Settings
from lotwatch.store.base import Store
from lotwatch.store.sqlite import FILE_NAME, SqliteStore

F = TypeVar("F", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
SOME_REJECTED = 1
LOCAL_SERVER = "http://127.0.0.1:8080"


def together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _product(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is not None and not 0 < len(product_name(text)) <= LONGEST_NAME:
        raise click.BadParameter(f"a product's name has 1 to {LONGEST_NAME} characters")
    return text and product_name(text)


def _zone(context: click.Context, option: click.Parameter, text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise click.BadParameter(f"{quote(text)} is not a time zone such as Asia/Shanghai") from None


def product(*, required: bool = True) -> Callable[[F], F]:
    text = "Such as raw-milk or raw-milk/plant-a." + ("" if required else " For rows that name none.")
    return click.option("--product", metavar="NAME", required=required, callback=_product, help=text)


def market(*, required: bool = False) -> Callable[[F], F]:
    text = "Whose limits to check: cn, eu, us, several, or all." + ("" if required else "  [default: all]")
    return click.option("--market", "markets", metavar="M", multiple=True, required=required, help=text)


def _namespace(context: click.Context, option: click.Parameter, text: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", text):
        raise click.BadParameter("use letters, digits, - and _")
    context.meta["namespace"] = text


def chosen_namespace() -> str:
    return str(click.get_current_context().meta["namespace"])


namespace = click.option(
    "--namespace",
    metavar="NAME",
    default="lotwatch",
    callback=_namespace,
    expose_value=False,
    help="Starts the names of topics and Redis keys, so that deployments can share servers.",
)
store = together(
    click.option(
        "--data",
        type=click.Path(file_okay=False, path_type=Path),
        default="lotwatch-data",
        help="The embedded store's folder.",
    ),
    click.option("--redis", metavar="URL", help="Use the shared store instead: redis://HOST:PORT."),
    namespace,
)
output_format = click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "jsonl", "csv", "html"], case_sensitive=False),
    default="table",
)
profile = click.option(
    "--profile",
    "profile_paths",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="Your own profile, or a folder of them.",
)
false_alarm_rate = click.option(
    "--false-alarm-rate",
    type=click.FloatRange(1e-6, 0.25),
    default=Settings.false_alarm_rate,
    help="The share of normal samples that each screen calls atypical.",
)
time_zone = click.option(
    "--time-zone", "zone", metavar="ZONE", default="UTC", callback=_zone, help="For times that name no zone."
)
scorer = click.option(
    "--scorer",
    type=click.Choice(["distance", "paper", "neighbours"]),
    default=Settings.scorer,
    help="Contamination score: contrastive rounds, the paper's equation, or neighbours alone.",
)
remembered_ids = click.option(
    "--remembered-ids",
    type=click.IntRange(1000, 10_000_000),
    default=Settings.remembered_ids,
    help="How many of each product's latest samples a retest or duplicate can refer to.",
)
screening = together(false_alarm_rate, scorer, remembered_ids, time_zone)


def open_store(data: Path, redis: str | None, *, create: bool = True) -> Store:
    """Without `create`, a data folder that is not there is an empty store, and stays not there."""
    if redis:
        from lotwatch.store.redis import RedisStore

        return RedisStore(redis, chosen_namespace())
    return SqliteStore(data if create or (data / FILE_NAME).exists() else None)


def settings(markets: Iterable[str], profiles: Profiles, **chosen: Any) -> Settings:
    """`chosen` are the values of the options in `screening`."""
    source = click.get_current_context().get_parameter_source("false_alarm_rate")
    given = source is not click.core.ParameterSource.DEFAULT
    return Settings(markets=profiles.choose_markets(markets), rate_given=given, **chosen)


def split_names(given: Iterable[str]) -> tuple[str, ...]:
    return tuple(name.strip() for text in given for name in text.split(",") if name.strip())


def say(message: str) -> None:
    """Progress and messages go to standard error."""
    click.echo("\n".join(map(shown, message.split("\n"))), err=True)


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s", level=logging.WARNING)
    logging.getLogger("lotwatch").setLevel(logging.INFO)


def report_rejected(rejected: Iterable[Rejected]) -> None:
    for record in rejected:
        say(f"{record.source}, {record.cause}")
