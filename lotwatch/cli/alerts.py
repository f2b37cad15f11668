"""`lotwatch alerts`: list alerts and act on them, with either store, whether or not a monitor is running."""

import getpass
from collections.abc import Callable, Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, get_args

import click

from lotwatch.cli import options
from lotwatch.errors import LotwatchError, quote
from lotwatch.profiles.loader import Profiles
from lotwatch.records.alerts import STANDING, Alert, AlertState
from lotwatch.records.assessments import LEVELS
from lotwatch.records.names import product_name
from lotwatch.reports.assessments import sentence
from lotwatch.reports.formats import print_records
from lotwatch.settings import Settings
from lotwatch.store.alerts import all_alerts, read_alerts
from lotwatch.store.archive.schema import of_product
from lotwatch.store.base import Store
from lotwatch.store.sqlite import FILE_NAME

_HEADER = ("alert_id", "level", "state", "product", "kind", "lot", "sample_id", "changed", "by", "reasons")

_signed = options.together(
    click.option("--by", metavar="NAME", default=getpass.getuser, show_default="your user name"),
    click.option("--why", metavar="TEXT", default="", help="Kept in the history, with your name."),
    options.output_format,
    options.store,
)
_chosen = options.together(
    click.argument("ids", metavar="ID...", nargs=-1, required=True),
    click.option("--whole-lot", is_flag=True, help="Also the other standing alerts on the same lot."),
)


@click.group("alerts")
def command() -> None:
    """List, acknowledge and close alerts. Nothing expires by itself."""


@command.command("list")
@click.option("--product", metavar="NAME", help="Only this product's, and its variants'.")
@click.option("--level", type=click.Choice(LEVELS[2:], case_sensitive=False))
@click.option("--kind", help="Such as limits, contamination or drift.")
@click.option(
    "--state",
    type=click.Choice([*get_args(AlertState), "all"], case_sensitive=False),
    help="[default: open and acknowledged]",
)
@options.output_format
@options.store
def list_alerts(
    product: str | None,
    level: str | None,
    kind: str | None,
    state: str | None,
    output_format: str,
    data: Path,
    redis: str | None,
) -> None:
    """List alerts, the worst first and those on one lot together."""
    states = get_args(AlertState) if state == "all" else [state] if state else STANDING
    product, kind = product_name(product or ""), kind or None
    alerts = [
        alert
        for alert in all_alerts(_open(data, redis))
        if alert.state in states
        and of_product(alert.product, product)
        and level in (None, alert.level)
        and kind in (None, alert.kind)
    ]
    alerts.sort(key=lambda a: (a.state in STANDING, LEVELS.index(a.level), a.history[-1].at), reverse=True)
    groups: dict[str, list[Alert]] = {}
    for alert in alerts:
        groups.setdefault(alert.group, []).append(alert)
    _print([alert for group in groups.values() for alert in group], output_format)


@command.command("history")
@click.argument("alert_id", metavar="ID")
@options.output_format
@options.store
def history(alert_id: str, output_format: str, data: Path, redis: str | None) -> None:
    """Show who did what to an alert, when and why."""
    [alert] = _find(_open(data, redis), [alert_id])
    header = "at", "state", "level", "by", "why"
    print_records([alert.history], output_format, f"Alert {alert_id}", header, attrgetter(*header))


@command.command("ack")
@_chosen
@_signed
def acknowledge(**given: Any) -> None:
    """Say that someone is dealing with these alerts."""
    _change("acknowledge", **given)


@command.command("close")
@_chosen
@_signed
def close(**given: Any) -> None:
    """End these alerts. New findings on the same sample open one again."""
    _change("close", **given)


@command.command("accept")
@click.argument("alert_id", metavar="[ID]", required=False)
@click.option("--product", metavar="NAME", help="In place of the id of one of its alerts.")
@_signed
def accept(alert_id: str | None, product: str | None, **given: Any) -> None:
    """Take a product's current run of atypical samples as the new normal. Legal limits do not move."""
    if not alert_id and not product:
        raise click.UsageError("give an alert's id, or --product")

    def choose(store: Store) -> list[tuple[str, str | None]]:
        return [(_find(store, [alert_id])[0].product if alert_id else product_name(product or ""), None)]

    _carry_out("accept", choose, **given)


def _change(action: str, ids: tuple[str, ...], whole_lot: bool, **given: Any) -> None:
    def choose(store: Store) -> list[tuple[str, str | None]]:
        alerts = _find(store, ids)
        if whole_lot:
            groups = {alert.group for alert in alerts}
            alerts = [
                alert for alert in all_alerts(store) if alert.group in groups and alert.state in STANDING
            ]
        return [(alert.product, alert.alert_id) for alert in alerts]

    _carry_out(action, choose, **given)


def _carry_out(
    action: str,
    choose: Callable[[Store], list[tuple[str, str | None]]],
    by: str,
    why: str,
    output_format: str,
    data: Path,
    redis: str | None,
) -> None:
    from lotwatch.monitor.operating import checked_command, send_commands

    store = _open(data, redis)
    commands = [
        checked_command({"action": action, "product": product, "alert_id": alert_id, "by": by, "why": why})
        for product, alert_id in choose(store)
    ]
    _print(send_commands(store, commands, lambda: None if redis else _stand_in(data)), output_format)


def _stand_in(data: Path) -> None:
    """Where no monitor is running on the folder, be one for a moment."""
    from lotwatch.monitor.embedded import EmbeddedMonitor
    from lotwatch.monitor.folder_lock import FolderInUse

    with suppress(FolderInUse), EmbeddedMonitor(data, Settings(), Profiles(), watching=False) as monitor:
        monitor.tick().result()


def _open(data: Path, redis: str | None) -> Store:
    # An empty list would pass for "all is well".
    if not redis and not (data / FILE_NAME).exists():
        raise LotwatchError(f"{data} holds no store; give the --data or --redis that the monitor uses")
    store = options.open_store(data, redis, create=False)
    if redis and set(store.tables()) <= {"meta"}:
        raise LotwatchError("no monitor has used this store; give the --redis and --namespace of the workers")
    return store


def _find(store: Store, ids: Sequence[str]) -> list[Alert]:
    found = read_alerts(store, [name for name in ids if name.isascii()])
    if missing := [name for name in ids if name not in found]:
        raise LotwatchError(f"there is no alert {quote(missing[0])}; `lotwatch alerts list` shows their ids")
    return list(found.values())


def _print(alerts: list[Alert], output_format: str) -> None:
    def row(alert: Alert) -> list[Any]:
        last, reasons = alert.history[-1], "; ".join(map(sentence, alert.reasons))
        return [*attrgetter(*_HEADER[:7])(alert), last.at, last.by, reasons]

    print_records([alerts], output_format, "Alerts", _HEADER, row)
