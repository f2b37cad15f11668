"""The bounded neighbour graph, and the groups that random walks draw from it."""

from typing import NamedTuple

import msgspec
import numpy as np

GROUP_SIZE = 5
_WALK_STEPS = 12
# A separate cluster is a kind of normal from this share of the samples.
_SMALLEST_MODE = 0.07
# In standard deviations: how much farther than the median node one may reach for that many peers.
_MOST_EXTRA_REACH = 2.0


class Groups(NamedTuple):
    members: np.ndarray  # (groups, GROUP_SIZE) nodes, the start first
    adjacency: np.ndarray  # (groups, GROUP_SIZE, GROUP_SIZE), no self-loops

    def propagation(self) -> np.ndarray:
        """The normalised adjacency of the paper's equation 4."""
        looped = self.adjacency + np.eye(GROUP_SIZE, dtype=np.float32)
        scale = np.einsum("gab->ga", looped) ** -0.5
        return looped * scale[:, :, None] * scale[:, None, :]

    def attributes(self, nodes: np.ndarray) -> np.ndarray:
        """The members' attributes, with the start node hidden."""
        attributes = nodes[self.members]
        attributes[:, 0] = 0
        return attributes

    def visible_weights(self) -> np.ndarray:
        """What each member but the start gives to the pooled output of a linear layer (equation 6)."""
        return np.einsum("gab->gb", self.propagation())[:, 1:] / GROUP_SIZE

    def centres(self, nodes: np.ndarray) -> np.ndarray:
        """Each group as one point: a linear layer commutes with pooling, so this is computed once."""
        weights = self.visible_weights()
        weights /= np.einsum("gb->g", weights)[:, None]
        return np.einsum("gb,gbj->gj", weights, nodes[self.members[:, 1:]])


class Graph(msgspec.Struct):
    nodes: np.ndarray  # (nodes, analytes) scaled values
    edges: np.ndarray  # (nodes, degree) each node's nearest others

    def groups(self, starts: np.ndarray, rng: np.random.Generator) -> Groups:
        """One group around each of the nodes `starts`."""
        return self.groups_joined_by(self.edges[starts], starts, rng)

    def groups_joined_by(
        self, start_edges: np.ndarray, starts: np.ndarray, rng: np.random.Generator
    ) -> Groups:
        """Groups around samples that have these edges into the graph; a start of -1 is not a node."""
        from lotwatch.models.csgnn import kernels

        draws = rng.random((len(starts), _WALK_STEPS, 2), np.float32)
        start_edges = np.ascontiguousarray(start_edges, np.int16)
        return Groups(*kernels.walk(self.edges, starts.astype(np.int32), start_edges, draws, GROUP_SIZE))


def columns(points: np.ndarray) -> np.ndarray:
    """Points laid out as the distance kernels want them."""
    return np.array(points.T, np.float32, order="C")


def in_company(positions: np.ndarray) -> np.ndarray:
    """Which nodes belong to a mode, and not to a few bad samples that would vouch for their like."""
    points = positions.astype(np.float64)
    lengths, ones = np.square(points).sum(axis=1, keepdims=True), np.ones((len(points), 1))
    squares = np.hstack([-2 * points, ones, lengths]) @ np.hstack([points, lengths, ones]).T
    peers = max(int(_SMALLEST_MODE * len(points)), 2)
    # Sorting is quicker than partitioning here, and much quicker among ties.
    reach = np.sqrt(np.sort(squares.astype(np.float32), axis=1)[:, peers].clip(min=0))
    return reach <= np.median(reach) + _MOST_EXTRA_REACH


def connect(nodes: np.ndarray, positions: np.ndarray, degree: int) -> Graph:
    """Join each node to the `degree` others whose positions are closest."""
    from lotwatch.models.csgnn import kernels

    found, _ = kernels.nearest(positions, columns(positions), degree + 1)
    # Among duplicates a node need not be its own first match, or be in the list at all.
    is_self = found == np.arange(len(found))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    return Graph(nodes, found[~is_self].reshape(-1, degree).astype(np.int16))
