"""A monitor on an in-memory store, driven with plain dicts."""

import json

import numpy as np

from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.trainers import InlineTrainer, Trainers
from lotwatch.profiles.loader import Profiles
from lotwatch.settings import Settings
from lotwatch.store.alerts import all_alerts
from lotwatch.store.sqlite import SqliteStore

USUAL = {"fat": (3.9, 0.12), "protein": (3.3, 0.07), "lactose": (4.7, 0.05), "acidity": (15.0, 0.4)}


def milk(count, seed=0, start=0, shift=None, **fields):
    """Simulated tanker results, with `shift` in standard deviations."""
    rng = np.random.default_rng([seed, start])
    return [
        {
            "id": f"T{start + number}",
            "results": {
                name: round(mean + spread * (rng.normal() + (shift or {}).get(name, 0)), 3)
                for name, (mean, spread) in USUAL.items()
            },
            **fields,
        }
        for number in range(count)
    ]


class Plant:
    def __init__(self, product="raw-milk", profiles=(), store=None, trainer=None, **settings):
        self.product = product
        self.store = store or SqliteStore()
        self._made_from = Settings(**settings), Profiles(profiles)
        self._trainer, self._offset = trainer or InlineTrainer(), 0
        self.restart()

    def restart(self):
        self.monitor = Monitor(*self._made_from, self.store, trainers=Trainers(self._trainer, self._trainer))

    def send(self, *messages):
        payloads = [json.dumps(m).encode() if isinstance(m, dict) else m for m in messages]
        lines = range(self._offset, self._offset + len(payloads))
        self._offset += len(payloads)
        return self.committed(
            self.monitor.step(self.monitor.decode(payloads, "offset", lines, product=self.product))
        )

    def committed(self, outputs):
        self.store.commit(self.monitor.drain())
        return outputs

    def result(self, id="A", revision=1, time=None, **results):
        """The outputs for one message."""
        return self.send({"id": id, "revision": revision, "time": time, "results": results})

    def limits(self, time=None, **results):
        [assessment] = self.result(f"L{self._offset}", time=time, **results).assessments
        return assessment.findings["limits"]

    def alerts(self, kind=None):
        return [alert for alert in all_alerts(self.store) if kind in (None, alert.kind)]

    def detector(self, name):
        return next(one for one in self.monitor.product(self.product).detectors if one.name == name)
