"""Loads libraries and compiled code before the first real sample, which would otherwise wait for them."""

from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from lotwatch.models import csgnn
from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.trainers import InlineTrainer, Trainers
from lotwatch.process import settle_process
from lotwatch.profiles.loader import Profiles
from lotwatch.records.rows import Column, Rows
from lotwatch.records.spectra import make_spectrum
from lotwatch.settings import Settings
from lotwatch.store.sqlite import SqliteStore

_SAMPLES, _POINTS = 80, 64


def warm_up(settings: Settings, trainer: Executor) -> None:
    """Screen some simulated samples, the last of them odd, in a monitor that is then thrown away."""
    values = np.random.default_rng(0).normal(size=(3, _SAMPLES))
    values[0, -1] = 50
    rows = Rows("warm-up", "", np.arange(_SAMPLES), list(map(str, range(_SAMPLES))), np.zeros(_SAMPLES))
    rows.columns = [Column(f"x{at}", numbers) for at, numbers in enumerate(values)]
    rows.descriptors = {"instrument": ["simulated"] * _SAMPLES, "supplier": list(rows.ids)}
    axis = np.linspace(1000, 1500, _POINTS)
    noise = np.random.default_rng(1).normal(0, 0.01, (_SAMPLES, _POINTS))
    rows.spectra = [make_spectrum(axis, points) for points in values[:1].T * np.sin(axis / 50) + noise]
    trainers = Trainers(trainer, InlineTrainer())
    Monitor(replace(settings, live=False), Profiles(), SqliteStore(), trainers=trainers).step([rows])
    if settings.scorer == "distance":
        trainer.submit(
            csgnn.fit, np.random.default_rng(2).normal(size=(csgnn.FEWEST_TO_TRAIN, 3)), 0
        ).result()
    settle_process()
