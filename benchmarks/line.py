"""A running worker, and the simulated milk that it has been sent so far."""

from contextlib import ExitStack

from benchmarks.rig import Rig, rate
from benchmarks.workload import messages, milk
from devstack.tail import Tail


class Line(ExitStack):
    def __init__(self, rig: Rig, products: int = 1) -> None:
        super().__init__()
        self.rig, self.namespace, self._products, self._made = rig, rig.namespace(), products, 0
        self.results = f"{self.namespace}.results"
        self.worker = self.enter_context(rig.worker(self.namespace))
        self._outputs = self.enter_context(Tail(rig.broker, f"{self.namespace}.assessments"))

    def next_results(self, count: int) -> list[tuple[str, bytes]]:
        self._made += count
        return messages(milk(count, start=self._made - count, products=self._products))

    def drain(self, count: int, untimed: int = 0) -> float:
        """Results a second through a backlog of the next `count`, after the first `untimed`."""
        backlog, before = self.next_results(count), self._outputs.length()
        self.rig.load_at_once(self.results, backlog)
        return rate(self._outputs.length, before + untimed, before + count, self.worker, seconds=600)
