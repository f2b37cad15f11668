"""Trained GraphSAGE networks as arrays, and their forward pass.

Hamilton, Ying and Leskovec (2017), Inductive Representation Learning on Large Graphs, algorithm 1 with
the mean aggregator. A product's neighbourhood is itself and a bounded sample of its brand.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec
import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A product's feature numbers, once for each view. A view is the product with one ingredient masked.
Views = Sequence[Sequence[int]]


def _matrix(rows: Sequence[Sequence[int]], width: int, power: float) -> "csr_array":
    from scipy.sparse import csr_array

    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    weights = np.repeat(np.maximum(lengths, 1) ** power, lengths).astype(np.float32)
    columns = np.fromiter(chain.from_iterable(rows), np.int32, len(weights))
    return csr_array((weights, columns, np.append(0, lengths.cumsum())), shape=(len(rows), width))


def feature_matrix(products: Sequence[Views], width: int) -> "csr_array":
    """Rows of unit length, with each product's views one after another."""
    return _matrix(list(chain.from_iterable(products)), width, -0.5)


class Graph(NamedTuple):
    """The products to score, followed by their neighbours. `means` averages each one's neighbourhood."""

    features: "csr_array"
    means: "csr_array"


def brand_graph(
    products: Sequence[Views],
    brands: Sequence[str | None],
    neighbours: Callable[[str], Sequence[Views]],
    width: int,
) -> Graph:
    nodes = list(products)
    members: dict[str | None, range] = {None: range(0)}
    for brand in brands:
        if brand is not None and brand not in members:
            start = len(nodes)
            nodes += neighbours(brand)
            members[brand] = range(start, len(nodes))
    neighbourhoods = [[at, *members[brand]] for at, brand in enumerate(brands)]
    return Graph(feature_matrix(nodes, width), _matrix(neighbourhoods, len(nodes), -1.0))


class Encoder(msgspec.Struct, frozen=True):
    """A feature embedding and one SAGE layer with a skip connection. Views share all but a bias."""

    table: np.ndarray  # features x hidden, stored in half precision
    view_bias: np.ndarray  # views x hidden
    own_weight: np.ndarray
    neighbour_weight: np.ndarray
    bias: np.ndarray

    def embed(self, graph: Graph) -> np.ndarray:
        """Products x views x hidden."""
        count, nodes = graph.means.shape
        summed = (graph.features @ self.table).reshape(nodes, *self.view_bias.shape)
        states = np.maximum(summed + self.view_bias, 0)
        own = states[:count]
        around = (graph.means @ states.reshape(nodes, -1)).reshape(own.shape)
        # Stacked, these multiply product by product, so rounding does not depend on the batch.
        return np.maximum(own @ self.own_weight + around @ self.neighbour_weight + self.bias, 0) + own


class _Network(msgspec.Struct, frozen=True):
    encoder: Encoder

    def widened(self) -> Self:
        """A copy that scores faster, because its table need not be converted on each call."""
        encoder = msgspec.structs.replace(self.encoder, table=self.encoder.table.astype(np.float32))
        return msgspec.structs.replace(self, encoder=encoder)


class NodeNetwork(_Network, frozen=True):
    """Gives the log-odds that each view's masked ingredient is in the product."""

    weight: np.ndarray  # views x hidden
    bias: np.ndarray

    def logits(self, graph: Graph) -> np.ndarray:
        return (self.encoder.embed(graph) * self.weight).sum(axis=-1) + self.bias

    def for_view(self, view: int) -> "NodeNetwork":
        encoder = msgspec.structs.replace(self.encoder, view_bias=self.encoder.view_bias[[view]])
        return NodeNetwork(encoder, self.weight[[view]], self.bias[[view]])


class LinkNetwork(_Network, frozen=True):
    """Places products on a sphere, where the cosine between two gives the log-odds of a link."""

    projection: np.ndarray
    scale: float
    bias: float

    def places(self, graph: Graph) -> np.ndarray:
        projected = (self.encoder.embed(graph) @ self.projection)[:, 0]
        return projected / np.maximum(np.linalg.norm(projected, axis=1, keepdims=True), 1e-12)

    def logits(self, cosines: np.ndarray) -> np.ndarray:
        return self.scale * cosines + self.bias
