"""Decision trees that scikit-learn grew, kept as tensors so that storing them needs no pickle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn


def draw_seed() -> int:
    """A seed for scikit-learn, from torch's generator."""
    return int(torch.randint(2**31 - 1, ()))


class Trees(nn.Module):
    """The mean of some trees. Their nodes lie in one array, in which a leaf is its own child."""

    roots: Tensor
    branches: Tensor
    feature: Tensor
    threshold: Tensor
    value: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("roots", "branches", "feature", "threshold", "value"):
            self.register_buffer(name, torch.empty(0))

    def take(self, estimators: Sequence[Any], width: int, classes: Any = None) -> None:
        """Copy fitted trees. A classifier's `classes` say which of the `width` outputs it knows."""
        trees = [estimator.tree_ for estimator in estimators]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        local = np.hstack([[tree.children_left, tree.children_right] for tree in trees]).T
        itself = np.arange(len(local))[:, None]
        branches = np.where(local < 0, itself, local + np.repeat(roots, sizes)[:, None])
        known = np.concatenate([tree.value.reshape(tree.node_count, -1) for tree in trees])
        value = np.zeros((len(known), width), np.float32)
        value[:, slice(None) if classes is None else classes] = known
        self.roots = torch.tensor(roots, dtype=torch.int32)
        self.branches = torch.tensor(branches, dtype=torch.int32).contiguous()
        self.feature = torch.tensor(np.hstack([t.feature for t in trees])).clamp_min(0).int()
        self.threshold = torch.tensor(np.hstack([tree.threshold for tree in trees]))
        self.value = torch.from_numpy(value)

    def __len__(self) -> int:
        return len(self.threshold)

    def forward(self, inputs: Tensor) -> Tensor:
        """[rows, width], for inputs of [rows, features]."""
        node = self.roots.expand(len(inputs), -1)
        # No path is longer than this, even in a damaged file whose nodes form a cycle.
        for _ in range(len(self)):
            right = inputs.gather(1, self.feature[node].long()) > self.threshold[node]
            node, before = self.branches[node, right.int()], node
            if torch.equal(node, before):
                break
        return self.value[node].mean(dim=1)
