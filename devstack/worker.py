"""A real `lotwatch worker` process, for tests and benchmarks."""

import sys
from collections.abc import Sequence
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from devstack.server import Server


class Worker(Server):
    """Ready once it has joined its group and loaded its partitions. `address` serves its metrics."""

    def __init__(
        self, broker: str, redis_url: str, namespace: str, *options: str, market: str = "all"
    ) -> None:
        super().__init__()
        servers = ["--broker", broker, "--redis", redis_url, "--namespace", namespace]
        self.options = [*servers, "--market", market, "--metrics-port", str(self.port), *options]

    def prepare(self) -> Sequence[str | Path]:
        return [sys.executable, "-m", "lotwatch", "worker", *self.options]

    def ready(self) -> bool:
        return "ready, with partitions" in self.output()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's series that have these labels."""
        lines = "".join(
            line for line in self.get("/metrics").splitlines(keepends=True) if line.startswith(name)
        )
        samples = (sample for family in text_string_to_metric_families(lines) for sample in family.samples)
        return sum(
            sample.value
            for sample in samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )
