"""The graph network simulator of Sanchez-Gonzalez et al. (2020), in PyTorch Geometric, on mote's datasets.

It is given all that mote is given. Wall samples in reach join the graph as fixed nodes with their normals, and
attributes and external accelerations are node features. A mesh adds its edges, with their strain.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial import cKDTree
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

HISTORY = 5  # velocities, and so six frames
RADIUS = 1.6  # spacings: 17 neighbours in the bulk, where the paper has 10 to 20
FREE, PRESCRIBED, WALL = range(3)

Array = NDArray[Any]


class Run:
    """One trajectory of a dataset, with fixed walls. Lengths are in radii, and times in frames."""

    def __init__(self, group: Any, attributes: list[str]) -> None:
        self.radius = RADIUS * float(group.attrs["spacing"])
        self.position: Array = group["position"][()] / np.float32(self.radius)
        count = self.position.shape[1]
        self.free: Array = group["prescribed"][()] == 0 if "prescribed" in group else np.ones(count, bool)
        self.attributes = np.log(np.stack([group["attributes"][name][()] for name in attributes], 1))
        unit = float(group.attrs["frame_dt"]) ** 2 / self.radius
        self.push = unit * group["force"][()] / group["mass"][()][:, None] if "force" in group else None
        self.walls = cKDTree(group["boundary/position"][()] / self.radius)
        self.normals: Array = group["boundary/normal"][()]
        self.mesh, self.rest = np.zeros((0, 2), int), np.zeros(0)
        if "topology" in group:
            self.mesh = group["topology/edges"][()].astype(int)
            ends = group["topology/rest"][()][self.mesh] / self.radius
            self.rest = np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)


@dataclass
class Scales:
    velocity: float
    acceleration: float
    gravity: Array  # the mean acceleration
    attribute_mean: Array
    attribute_spread: Array


def measure(runs: list[Run], noise: float) -> Scales:
    """Like the paper, it counts the noise of training into the spreads."""
    velocity = np.concatenate([np.diff(run.position[:, ::16], axis=0).reshape(-1, 3) for run in runs])
    change = np.concatenate([np.diff(run.position[:, ::16], 2, axis=0).reshape(-1, 3) for run in runs])
    attributes = np.stack([run.attributes[0] for run in runs])
    spreads = (float(np.hypot(values.std(), noise)) for values in (velocity, change))
    return Scales(next(spreads), next(spreads), change.mean(0), attributes.mean(0), attributes.std(0))


def graph(run: Run, history: Array, frame: int, scales: Scales) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Node features, node kinds, edges and edge features, with the neighbour search. Particles come before walls."""
    position, count = history[-1], history.shape[1]
    tree = cKDTree(position)
    pairs = np.concatenate([run.mesh, tree.query_pairs(1.0, output_type="ndarray")])
    touching = tree.sparse_distance_matrix(run.walls, 1.0, output_type="ndarray")
    samples, sample_of = np.unique(touching["j"], return_inverse=True)
    senders = np.concatenate([pairs[:, 0], pairs[:, 1], count + sample_of])
    receivers = np.concatenate([pairs[:, 1], pairs[:, 0], touching["i"]])

    points = np.concatenate([position, run.walls.data[samples]])
    edges = np.zeros((len(senders), 6), np.float32)
    edges[:, :3] = points[senders] - points[receivers]
    edges[:, 3] = np.linalg.norm(edges[:, :3], axis=1)
    for first in (0, len(pairs)):
        meshed = edges[first : first + len(run.mesh)]
        meshed[:, 4], meshed[:, 5] = 1, 20 * (meshed[:, 3] / run.rest - 1)

    nodes = np.zeros((len(points), 3 * HISTORY + 6 + run.attributes.shape[1]), np.float32)
    nodes[:count, : 3 * HISTORY] = np.diff(history, axis=0).transpose(1, 0, 2).reshape(count, -1) / scales.velocity
    nodes[count:, 3 * HISTORY : 3 * HISTORY + 3] = run.normals[samples]
    if run.push is not None:
        nodes[:count, 3 * HISTORY + 3 : 3 * HISTORY + 6] = run.push[frame] / scales.acceleration
    nodes[:count, 3 * HISTORY + 6 :] = (run.attributes - scales.attribute_mean) / scales.attribute_spread
    kinds = np.concatenate([np.where(run.free, FREE, PRESCRIBED), np.full(len(samples), WALL)])
    links = np.stack([senders, receivers])
    return torch.from_numpy(nodes), torch.from_numpy(kinds), torch.from_numpy(links), torch.from_numpy(edges)


def perceptron(inputs: int, width: int, outputs: int, normed: bool = True) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Linear(inputs, width), nn.ReLU(inplace=True), nn.Linear(width, width)]
    layers += [nn.ReLU(inplace=True), nn.Linear(width, outputs)]
    return nn.Sequential(*layers, nn.LayerNorm(outputs) if normed else nn.Identity())


class Interaction(MessagePassing):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__(aggr="add")
        self.on_edges, self.on_nodes = perceptron(3 * width, width, width), perceptron(2 * width, width, width)

    def forward(self, nodes: Tensor, links: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        messages = self.edge_updater(links, x=nodes, edges=edges)
        received = self.propagate(links, messages=messages, size=(len(nodes), len(nodes)))
        return nodes + self.on_nodes(torch.cat([nodes, received], 1)), edges + messages

    def edge_update(self, x_i: Tensor, x_j: Tensor, edges: Tensor) -> Any:
        return self.on_edges(torch.cat([x_i, x_j, edges], 1))

    def message(self, messages: Tensor) -> Tensor:
        return messages


class Simulator(nn.Module):
    def __init__(self, layers: int, width: int, scales: Scales) -> None:
        super().__init__()
        self.scales = scales
        self.kinds = nn.Embedding(3, 16)
        self.encode_nodes = perceptron(3 * HISTORY + 6 + len(scales.attribute_mean) + 16, width, width)
        self.encode_edges = perceptron(6, width, width)
        self.layers = nn.ModuleList(Interaction(width) for _ in range(layers))
        self.decode = perceptron(width, width, 3, normed=False)

    def forward(self, run: Run, history: Array, frame: int) -> Any:
        """The normalised acceleration of each particle, from the positions up to `frame`."""
        nodes, kinds, links, edges = graph(run, history, frame, self.scales)
        nodes, edges = self.encode_nodes(torch.cat([nodes, self.kinds(kinds)], 1)), self.encode_edges(edges)
        for layer in self.layers:
            nodes, edges = layer(nodes, links, edges)
        return self.decode(nodes[: history.shape[1]])

    @torch.inference_mode()
    def step(self, run: Run, history: Array, frame: int) -> Array:
        acceleration = self(run, history, frame).numpy() * self.scales.acceleration + self.scales.gravity
        moved = 2 * history[-1] - history[-2] + acceleration
        return np.asarray(np.where(run.free[:, None], moved, run.position[frame + 1]))
