"""The gated graph network as plain PyTorch Geometric: a state for every node of every row."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch, Data
from torch_geometric.nn import SimpleConv, global_add_pool

from zoo.models.base import Item
from zoo.models.graph_encoder import GraphEncoder


@cache
def _sum_of_messages() -> Any:
    return SimpleConv(aggr="sum")


def collate(graphs: Sequence[Item], edge_types: int) -> Any:
    """One PyG batch of `graphs`, with the reverse edges."""
    data = []
    for graph in graphs:
        assert graph.edges is not None
        reverse = graph.edges[:, [1, 0, 2]] + np.array([0, 0, edge_types])
        edges = torch.from_numpy(np.concatenate([graph.edges, reverse])).T
        labels = torch.from_numpy(graph.values).long()
        data.append(Data(x=labels, edge_index=edges[:2], edge_type=edges[2]))
    return Batch.from_data_list(data)


def node_vectors(encoder: GraphEncoder, batch: Any) -> Tensor:
    """Returns [nodes, readout]: what each node adds to the vector of its graph."""
    states = encoder.start(batch.x)
    kinds = encoder.messages.out_features // states.shape[1]
    source, target = batch.edge_index
    edges = torch.stack([source * kinds + batch.edge_type, target])
    for _ in range(encoder.rounds):
        sent = encoder.messages(states).view(len(states) * kinds, -1)
        heard = _sum_of_messages()((sent, states), edges)
        states = encoder.update(heard, states)
    gated: Tensor = encoder.value(states).tanh() * encoder.gate(states).sigmoid()
    return gated


def encode(encoder: GraphEncoder, batch: Any) -> Tensor:
    """[graphs, readout], with the weights of `encoder`."""
    pooled: Tensor = global_add_pool(node_vectors(encoder, batch), batch.batch, batch.num_graphs)
    return pooled
