"""The long run's figures, and whether they keep the promises."""

from collections import Counter
from statistics import median

from soak.rig import Rig
from soak.usage import MB, Usage

LONGEST_FAILOVER_SECONDS = 15
MOST_GROWTH = 1.1


def _quarters(usages: list[Usage], field: str) -> list[float]:
    """The median of each quarter of the run."""
    values, count = [getattr(usage, field) for usage in usages], len(usages)
    return [median(values[count * at // 4 : count * (at + 1) // 4]) for at in range(4)]


def cost_rows(rig: Rig, empty: Usage, full: Usage, calm: Usage, rate: float) -> dict[str, str]:
    products, workers = len(rig.load.ledger.products), len(rig.fleet.workers)
    seconds = (calm.cpu_seconds - full.cpu_seconds) / (calm.samples - full.samples)
    alerts = len(rig.store.load("alerts"))
    return {
        "A worker with no products": f"{empty.worker_bytes / workers / MB:.0f} MB",
        "Its trainer and sender": f"{calm.side_bytes / workers / MB:.0f} MB",
        "A product, in its worker": f"{(calm.worker_bytes - empty.worker_bytes) / products / MB:.2f} MB",
        "A product, in Redis": f"{calm.state_bytes / products / MB:.2f} MB",
        "An alert, in Redis": f"{calm.alert_bytes / alerts:.0f} bytes",
        f"Processor time a sample, at {rate:g} a second": f"{seconds * 1e6:.0f} µs",
    }


def fault_rows(rig: Rig, injected: Counter[str], usages: list[Usage]) -> dict[str, str]:
    rows = {f"Fault: {name}": str(count) for name, count in sorted(injected.items())}
    rows["Faults"] = str(injected.total())
    rows["Samples assessed while faults were injected"] = f"{usages[-1].samples - usages[0].samples:,}"
    if times := rig.failovers:
        rows[f"Failover after {len(times)} kills"] = (
            f"median {median(times):.1f} s, longest {max(times):.1f} s"
        )
    for field in ("first_worker_bytes", "worker_bytes", "state_bytes", "alert_bytes"):
        figures = ", ".join(f"{value / MB:.0f}" for value in _quarters(usages, field))
        rows[f"{field.removesuffix('_bytes').replace('_', ' ').capitalize()} memory, by quarter"] = (
            f"{figures} MB"
        )
    return rows


def missed_targets(rig: Rig, usages: list[Usage]) -> list[str]:
    missed = [f"a failover took {time:.1f} s" for time in rig.failovers if time > LONGEST_FAILOVER_SECONDS]
    for field in ("first_worker_bytes", "state_bytes"):
        _, second, _, last = _quarters(usages, field)
        if last > MOST_GROWTH * second:
            missed.append(f"{field} grew from {second:,.0f} in the second quarter to {last:,.0f} in the last")
    return missed
