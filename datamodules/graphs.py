"""A data set's graphs, for models and loops that are plain PyTorch Geometric."""

import torch
from torch.nn import functional
from torch_geometric.data import Data, Dataset

from zoo.datamodules.base import DataModule
from zoo.inference.encoding import Encoding
from zoo.representations.base import Graph, Representation


class GraphDataset(Dataset):  # type: ignore[misc]
    """A `Data` for each row of a platform, in the table's order. docs/api.md lists its fields."""

    def __init__(self, data: DataModule, platform: str, representation: Representation) -> None:
        super().__init__()
        loaded = data.represented(platform, representation)
        self._rows = rows = loaded.rows
        self._encoding = Encoding.fit(loaded.table.choices, rows.values, rows.aux)
        self._groups = rows.groups
        self.choices = loaded.table.choices
        self.labels = ("", *self._encoding.vocabulary)
        """What each column of `x` stands for. The first is for labels that no row has."""
        self.edge_type_names = self._encoding.edge_types

    @property
    def num_classes(self) -> int:
        return len(self.choices)

    def len(self) -> int:
        return len(self._rows)

    def get(self, idx: int) -> Data:
        row, graph = self._rows.rows[idx], self._rows.values[idx]
        assert isinstance(graph, Graph)
        item = self._encoding.item(graph)
        source, target, kind = torch.tensor(item.edges, dtype=torch.long).T
        return Data(
            x=functional.one_hot(torch.from_numpy(item.values), len(self.labels)).float(),
            edge_index=torch.stack([torch.cat([source, target]), torch.cat([target, source])]),
            edge_type=torch.cat([kind, kind + len(self.edge_type_names)]),
            lines=torch.tensor(graph.node_lines),
            y=torch.tensor([row.label]),
            costs=torch.tensor(self._rows.costs[None, idx], dtype=torch.float32),
            aux=torch.tensor([[row.aux[name] for name in self._encoding.aux]], dtype=torch.float32),
            group=torch.tensor([self._groups[idx]]),
            row=torch.tensor([row.index]),
            kernel=row.name,
        )
