"""Contrastive training of the shared GCN layer, with a comparator that sees distance."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from lotwatch.models.csgnn import kernels
from lotwatch.models.csgnn.graph import Groups
from lotwatch.models.csgnn.view import ROUNDS, View
from lotwatch.models.geometric import gnn
from lotwatch.models.threads import one_thread

_SAMPLES = 256
_COLD_STEPS = 24
_WARM_STEPS = 6
_LEARNING_RATE = 0.25
_SHARPNESS = 2.0
_DECAY = 0.05
_PRIOR = 4.0
_MOST_STRETCH = 1.5


def gcn_layer(weights: np.ndarray) -> gnn.DenseGCNConv:
    """A graph convolution (equation 4) that starts from these weights."""
    layer = gnn.DenseGCNConv(*weights.shape, bias=False)
    layer.lin.weight.data = torch.tensor(weights.T, dtype=torch.float32).contiguous()
    return layer


@one_thread()
def learn_correction(
    view: View, groups: Groups, typical: np.ndarray, start: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The matrix which, after the view's whitening, best tells true pairs from false ones (equation 9).

    A positive pair is a typical sample and its group in one round. A negative pair is the same sample
    with one analyte swapped, and the group which that matches: the paper's negatives, groups drawn
    from anywhere, are told apart without learning what a fault looks like.
    """
    width = typical.shape[1]
    chosen = typical[rng.integers(len(typical), size=_SAMPLES)]
    samples = np.concatenate([chosen, _disturb(chosen, rng)])
    matched = view.match(samples, view.lens(b""))[0][
        np.arange(len(samples)), np.arange(len(samples)) % ROUNDS
    ]
    paired = Groups(groups.members[matched], groups.adjacency[matched])
    whitened_nodes = kernels.project(view.graph.nodes, view.weights)
    points = torch.from_numpy(kernels.project(samples, view.weights))
    attributes, adjacency = (
        torch.from_numpy(paired.attributes(whitened_nodes)),
        torch.from_numpy(paired.adjacency),
    )
    mass = torch.from_numpy(paired.visible_weights().sum(axis=1, keepdims=True))
    labels = (torch.arange(len(samples)) < _SAMPLES).float()

    layer = gcn_layer(start)
    identity = torch.eye(width)
    # The fewer samples there are for each weight, the closer the layer stays to the whitening.
    decay = _DECAY + _PRIOR * width / len(typical)
    optimiser = torch.optim.SGD(layer.parameters(), _LEARNING_RATE / (1 + decay), momentum=0.6)
    for _ in range(_COLD_STEPS if np.array_equal(start, np.eye(width)) else _WARM_STEPS):
        optimiser.zero_grad()
        gaps = layer.lin(points) - layer(attributes, adjacency).mean(dim=1) / mass
        closeness = -(gaps.square().sum(dim=1) + 0.1).log()
        loss = binary_cross_entropy_with_logits(_SHARPNESS * (closeness - closeness.mean()), labels)
        (loss + decay * (layer.lin.weight - identity).square().sum()).backward()
        optimiser.step()
    return _bounded(layer.lin.weight.detach().numpy().T)


def _bounded(correction: np.ndarray) -> np.ndarray:
    """Limit how far any direction is stretched or shrunk.

    Swapping an analyte that is mostly tied changes little, so the loss would learn to ignore it.
    """
    left, stretches, right = np.linalg.svd(correction)
    return (left * stretches.clip(1 / _MOST_STRETCH, _MOST_STRETCH)) @ right


def _disturb(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Give each sample another's result for one analyte: every value is usual, the combination is not."""
    count, width = samples.shape
    analytes = rng.permutation(max(count, width))[:count] % width
    disturbed = samples.copy()
    disturbed[np.arange(count), analytes] = samples[rng.permutation(count), analytes]
    return disturbed
