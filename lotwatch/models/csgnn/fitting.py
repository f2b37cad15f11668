"""Fits the model, and finds the score that each reference row would get as a new sample."""

import math
from typing import NamedTuple

import numpy as np

from lotwatch.models.csgnn.graph import GROUP_SIZE, connect, in_company
from lotwatch.models.csgnn.model import Balance, Csgnn, Views
from lotwatch.models.csgnn.scaling import fit_scaling, quantile
from lotwatch.models.csgnn.view import ROUNDS, View
from lotwatch.models.csgnn.whitening import whiten

_FEWEST_ROWS = 20
MOST_NODES = 512
# With fewer rows, training ranks samples hardly better than the whitening that it starts from.
FEWEST_TO_TRAIN = 2 * MOST_NODES
# Each scorer, and the number of rows from which it loads torch.
TRAINED_FROM = {"distance": FEWEST_TO_TRAIN, "paper": 0, "neighbours": math.inf}
_DEGREE = 12
_NORMAL_SHARE = 0.9
_MOST_NORMALS = 2048
# How much a move in an indicator's harmless direction counts. Added protein is still a fault.
_HARMLESS = 0.8
# The weight of the worst analyte beside the distance, in which one of many analytes is lost.
_WORST_ANALYTE = 2.0
# The broad view's median score is set level with the fine view's this far from its median to its tail.
_TILT = 0.7


class _Design(NamedTuple):
    core_share: float  # of the reference, the most typical part, which sets the whitening
    plain_share: float  # of the metric, the part that ignores correlations
    core_only: bool  # whether the graph is kept to the core, or holds every mode
    groups_per_round: int


_BROAD = _Design(core_share=0.7, plain_share=0.7, core_only=True, groups_per_round=24)
_FINE = _Design(core_share=0.9, plain_share=0.25, core_only=False, groups_per_round=24)


def fit(
    reference: np.ndarray,
    seed: int,
    previous: Csgnn | None = None,
    *,
    scorer: str = "distance",
    directions: np.ndarray | None = None,
) -> tuple[Csgnn, np.ndarray]:
    """Learn from unlabelled rows (oldest first, NaN where missing); also return their held-out scores.

    `directions` holds +1 for an analyte that is worse when higher, -1 when lower, and 0 when either.
    Training starts from `previous`, a model of the same columns.
    """
    reference = np.array(reference, np.float64, order="C").clip(-1e150, 1e150)
    if scorer not in TRAINED_FROM:
        raise ValueError(f"unknown scorer {scorer!r}: choose from {', '.join(TRAINED_FROM)}")
    if reference.ndim != 2 or len(reference) < _FEWEST_ROWS or not reference.size:
        raise ValueError(f"expected at least {_FEWEST_ROWS} rows of analytes, got shape {reference.shape}")
    directions = np.zeros(reference.shape[1]) if directions is None else np.asarray(directions, np.float64)
    if directions.shape != reference.shape[1:]:
        raise ValueError(f"expected {reference.shape[1]} directions, got shape {directions.shape}")

    rng = np.random.default_rng(seed)
    order = rng.permutation(len(reference))
    hazards = _WORST_ANALYTE * np.where([directions > 0, directions < 0], _HARMLESS, 1.0)
    builder = _Builder(hazards, rounds=scorer == "distance", rng=rng)
    views = builder.train(reference[order], previous.views if previous else None)
    both = np.empty((2, len(reference)))
    both[:, order] = _held_out_scores(reference[order], order, views, builder)
    balance = _balance(both, strays=1 - len(views.fine.graph.nodes) / min(len(reference), MOST_NODES))
    scores = balance.join(both)
    model = _assemble(reference, views, balance, scores)
    if scorer == "paper":
        from lotwatch.models.csgnn.paper_training import fit_paper

        model.paper = fit_paper(reference, directions, previous.paper if previous else None, rng)
        scores = model.paper.score_nodes()
    return model, scores


class _Builder(NamedTuple):
    """Builds views from shuffled rows, the first of which become the graph's nodes."""

    hazards: np.ndarray
    rounds: bool
    rng: np.random.Generator

    def train(self, rows: np.ndarray, previous: Views | None) -> Views:
        return self._views(rows, previous, learn=self.rounds and len(rows) >= FEWEST_TO_TRAIN)

    def rebuild(self, rows: np.ndarray, trained: Views) -> Views:
        """Everything afresh from these rows but the learned corrections."""
        return self._views(rows, trained, learn=False)

    def _views(self, rows: np.ndarray, known: Views | None, learn: bool) -> Views:
        straight, bent = fit_scaling(rows)
        broad = fine = np.eye(rows.shape[1], dtype=np.float32)
        if known:
            broad, fine = known.broad.correction, known.fine.correction
        return Views(
            self._view(rows, straight, _BROAD, broad, learn),
            self._view(rows, bent, _FINE, fine, learn),
            self.hazards,
        )

    def _view(
        self,
        rows: np.ndarray,
        scaling: np.ndarray,
        design: _Design,
        correction: np.ndarray,
        learn: bool,
    ) -> View:
        from lotwatch.models.csgnn import kernels

        scaled = kernels.standardise(rows, scaling)
        missing = np.isnan(rows) & np.isfinite(scaling[:, 1])
        whitening, in_core = whiten(scaled, missing, design.core_share, design.plain_share, self.rng)
        whitening = whitening.astype(np.float32)
        positions = kernels.project(scaled[:MOST_NODES], whitening)
        kept = in_core[:MOST_NODES] if design.core_only else in_company(positions)
        nodes = scaled[:MOST_NODES][kept]
        degree = min(_DEGREE, max(GROUP_SIZE - 1, len(nodes) // 8))
        graph = connect(nodes, positions[kept], degree)
        identity = np.eye(rows.shape[1], dtype=np.float32)
        view = View(scaling, whitening, identity, graph, None, np.zeros(rows.shape[1]))
        # Rows that are not nodes come last, and meet the graph as new samples will.
        typical = scaled[in_core]
        if self.rounds:
            starts = self.rng.integers(
                len(nodes), size=ROUNDS * min(design.groups_per_round, len(nodes) // 4)
            )
            groups = graph.groups(starts, self.rng)
            view.groups = groups.centres(nodes)
            if learn:
                from lotwatch.models.csgnn.training import learn_correction

                correction = learn_correction(view, groups, typical, correction, self.rng)
            view = View(scaling, whitening @ correction, correction, graph, view.groups, view.usual_squares)
        view.usual_squares = view.contributions(typical[-128:], b"").mean(axis=0).clip(min=0)
        return view


def _held_out_scores(rows: np.ndarray, arrival: np.ndarray, views: Views, builder: _Builder) -> np.ndarray:
    """Score every row under views that it did not shape. `arrival` is each row's place in time."""
    count, width = rows.shape
    scores = np.empty((2, count))
    if count >= max(3 * MOST_NODES, 100 * width):
        # Among so many, a row moves the scaling and whitening too little to matter. Nodes still do.
        scores[:, MOST_NODES:] = views.score(rows[MOST_NODES:])
        folds = [np.arange(MOST_NODES)]
    else:
        # Samples of one day resemble each other, so scattered folds would promise too few false alarms.
        folds = np.array_split(np.argsort(arrival), 10 if count < 60 else 5)
    for fold in folds:
        scores[:, fold] = builder.rebuild(np.delete(rows, fold, axis=0), views).score(rows[fold])
    return scores


def _balance(scores: np.ndarray, strays: float) -> Balance:
    """Give the views equal shares of the strangest 1%, and let the broad one rank most of the rest."""
    broad, fine = np.sort(scores)
    tail = min(0.99, 1 - 3 / len(broad))
    # Bad samples stretch the fine view's tail, and ordinary ones must not be lifted to meet them. So
    # where its graph left out a share of `strays`, the tail is read below them or taken as exponential.
    middle, shoulder = quantile(fine, 0.5), quantile(fine, 0.9)
    exponential = shoulder + (shoulder - middle) * math.log(0.1 / (1 - tail), 5)
    top = min(quantile(fine, tail), max(exponential, quantile(fine, tail * (1 - 1.3 * strays))))
    broad_rise = math.log(quantile(broad, tail) / quantile(broad, 0.5))
    fine_rise = math.log(top / quantile(fine, 0.5 + (tail - 0.5) * _TILT))
    power = min(max(fine_rise / broad_rise, 0.1), 1.0) if broad_rise > 0 else 1.0
    return Balance(top / quantile(broad, tail) ** power, power)


def _assemble(reference: np.ndarray, views: Views, balance: Balance, scores: np.ndarray) -> Csgnn:
    from lotwatch.models.csgnn import kernels

    normal = np.flatnonzero(scores <= quantile(np.sort(scores), _NORMAL_SHARE))
    usual = np.full((2, reference.shape[1]), np.nan)
    for j, column in enumerate(np.sort(reference[normal].T, axis=1)):
        if len(measured := column[~np.isnan(column)]):
            usual[:, j] = quantile(measured, 0.01), quantile(measured, 0.99)
    # The newest come first, so that among equally near samples the most recent are named.
    normal = normal[::-1][:_MOST_NORMALS]
    scaled = kernels.standardise(reference[normal], views.fine.scaling)
    return Csgnn(views, balance, None, normal.astype(np.int32), scaled, usual[0], usual[1])
