"""`python -m soak`: the long run. It prints a Markdown table, and exits 1 if a promise is broken."""

import gc
import logging
import sys
import time
from collections import Counter

import click

from benchmarks.tables import print_table
from devstack import Kafka, Redis, wait_until
from soak.faults import FAULTS, WHILE_LEARNING
from soak.fleet import Fleet
from soak.load import RUN
from soak.report import cost_rows, fault_rows, missed_targets
from soak.rig import Rig
from soak.usage import MB, Usage, backup_pause_seconds, measure, takeover_seconds

WORKERS = 3
_FULL_WINDOW = 4400  # Samples that fill a screen's reference.
_MOST_WAITING = 20_000
_CALM_SECONDS = 20
_STARTED = time.monotonic()


def _say(text: str) -> None:
    click.echo(f"{time.monotonic() - _STARTED:5.0f} s  {text}", err=True)


def _fill(rig: Rig, samples: int) -> None:
    """As fast as the workers go, until every product holds all that it ever will."""
    published = rig.load.ledger.product_of
    while len(published) < samples:
        rig.fleet.check_alive()
        wait_until(lambda: len(published) - len(rig.outputs.assessments) < _MOST_WAITING, "the workers")
        rig.load.send(_MOST_WAITING // RUN // 4)
    rig.scoring()


def _inject(rig: Rig, names: list[str], injected: Counter[str]) -> list[Usage]:
    usages = [measure(rig)]
    for name in names:
        rig.pause(0, 1)
        failovers = len(rig.failovers)
        FAULTS[name][0](rig)
        injected[name] += 1
        usages.append(usage := measure(rig))
        took = "".join(f", failover {seconds:.1f} s" for seconds in rig.failovers[failovers:])
        so_far = f"{usage.samples:,} samples, {usage.first_worker_bytes / MB:.0f} MB"
        _say(f"{injected.total()}. {name}{took}: {so_far}")
    return usages


def _run(rig: Rig, rate: float, fill: int, rounds: int) -> tuple[dict[str, str], list[str]]:
    injected = Counter[str]()
    empty, rig.load.rate = measure(rig), rate
    _inject(rig, list(WHILE_LEARNING) * min(rounds, 1), injected)
    cold = ", ".join(f"{seconds:.1f} s" for seconds in rig.failovers)
    _fill(rig, fill)
    _say("every product is full")
    full = measure(rig)
    time.sleep(_CALM_SECONDS)
    rows, missed = cost_rows(rig, empty, full, measure(rig), rate), []
    rows["Redis's pause for a backup"] = f"{backup_pause_seconds(rig):.2f} s"
    rows["Processor time to take a product over"] = f"{takeover_seconds(rig) * 1000:.0f} ms"
    _say(str(rows))
    names = [name for name, (_, times) in FAULTS.items() if name not in WHILE_LEARNING for _ in range(times)]
    if names := names * rounds:
        rig.random.shuffle(names)
        usages = _inject(rig, names, injected)
        rows |= fault_rows(rig, injected, usages) | {"Failover while every product is new": cold}
        missed = missed_targets(rig, usages)
    else:
        FAULTS["kill -9 after-commit"][0](rig)
        rows["Failover after one kill"] = f"{rig.failovers[-1]:.1f} s"
    _say("auditing")
    broken = rig.audit()
    rows["Samples"] = f"{len(rig.load.ledger.product_of):,}"
    rows["Alerts"] = f"{len(rig.outputs.alerts):,}"
    rows["Outputs that came again"] = f"{rig.outputs.repeats:,}"
    rows["Kinds of loss or miscount that the audit found"] = str(len(broken))
    return rows, broken + missed


@click.command(context_settings={"show_default": True})
@click.option("--products", default=200)
@click.option("--rate", default=1500.0, help="Samples a second while faults are injected.")
@click.option("--remembered-ids", default=1000, help="Small, so that memory reaches its bound early.")
@click.option("--rounds", default=1, help="Of the whole list of faults. With 0, only one kill.")
@click.option("--seed", default=0)
def main(products: int, rate: float, remembered_ids: int, rounds: int, seed: int) -> None:
    """Run three workers on their own Kafka and Redis through faults, and audit the result."""
    logging.disable()  # The clients here complain of every fault.
    gc.set_threshold(200_000)
    options = "--remembered-ids", str(remembered_ids)
    with (
        Kafka(java_options=["-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]) as kafka,
        Redis() as redis,
        Fleet(kafka, redis, "soak", *options, spares=2, quick=False) as fleet,
        Rig(fleet, products, seed) as rig,
    ):
        for _ in range(WORKERS):
            fleet.add()
        try:
            rows, broken = _run(rig, rate, products * max(_FULL_WINDOW, remembered_ids), rounds)
        except Exception:
            for worker in fleet.workers:
                click.echo(worker.output()[-3000:], err=True)
            raise
    print_table(("Measure", "Result"), rows.items())
    for text in broken:
        click.echo(f"BROKEN: {text}")
    sys.exit(bool(broken))


if __name__ == "__main__":
    main()
