"""Training as in the paper's sections 3.2.2, 3.2.3 and 3.5."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from lotwatch.models.csgnn.graph import Graph, Groups, connect
from lotwatch.models.csgnn.paper import DEGREE, EMBEDDING, ROUNDS, Indicators, PaperScorer
from lotwatch.models.csgnn.training import gcn_layer
from lotwatch.models.threads import one_thread

_BATCH = 450
_LEARNING_RATE = 0.006
# The paper trains for 1,000 epochs. These count batches, so that a refit's cost is bounded.
_COLD_STEPS = 1000
_WARM_STEPS = 50


class Network(torch.nn.Module):
    def __init__(self, layer: np.ndarray, comparator: np.ndarray) -> None:
        super().__init__()
        self.gcn = gcn_layer(layer)
        self.comparator = torch.nn.Parameter(torch.tensor(comparator, dtype=torch.float32))

    def forward(self, samples: np.ndarray, nodes: np.ndarray, groups: Groups) -> torch.Tensor:
        """Equations 4 to 7, before the sigmoid."""
        hidden = self.gcn(torch.from_numpy(groups.attributes(nodes)), torch.from_numpy(groups.adjacency))
        embedded = self.gcn.lin(torch.from_numpy(samples)).relu()
        return (hidden.relu().mean(dim=1) @ self.comparator * embedded).sum(dim=1)


@one_thread()
def fit_paper(
    reference: np.ndarray, directions: np.ndarray, previous: PaperScorer | None, rng: np.random.Generator
) -> PaperScorer:
    indicators = Indicators.of(reference, directions)
    nodes = indicators.normalise(reference)
    graph = connect(nodes, nodes, min(DEGREE, len(nodes) - 1))
    if previous is None:
        network = Network(_glorot(nodes.shape[1], rng), _glorot(EMBEDDING, rng))
    else:
        network = Network(previous.layer, previous.comparator)
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    for _ in range(_COLD_STEPS if previous is None else _WARM_STEPS):
        optimiser.zero_grad()
        _loss(network, graph, rng).backward()
        optimiser.step()
    layer, comparator = network.gcn.lin.weight.detach().numpy().T.copy(), network.comparator.detach().numpy()
    scorer = PaperScorer(indicators, graph, layer, comparator, np.empty(0), int(rng.integers(2**31)))
    scorer.negatives = scorer.embed_groups(graph.groups(rng.integers(len(nodes), size=ROUNDS), rng))
    return scorer


def _glorot(inputs: int, rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(-1, 1, (inputs, EMBEDDING)) * np.sqrt(6 / (inputs + EMBEDDING))


def _loss(network: Network, graph: Graph, rng: np.random.Generator) -> torch.Tensor:
    """Equation 9, on one positive and one negative pair for each sample of a batch."""
    count = len(graph.nodes)
    samples = rng.permutation(count)[:_BATCH]
    others = (samples + rng.integers(1, count, len(samples))) % count
    groups = graph.groups(np.concatenate([samples, others]), rng)
    logits = network(graph.nodes[np.tile(samples, 2)], graph.nodes, groups)
    labels = (torch.arange(len(logits)) < len(samples)).float()
    return binary_cross_entropy_with_logits(logits, labels)
