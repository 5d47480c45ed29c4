"""What a model is given that needs no torch: the sizes of its data, and a kernel in numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.devices.profile import Profile


@dataclass(frozen=True, eq=False)
class Shape:
    """What a model must know of its data to size itself: the first argument of every model."""

    choices: int
    aux: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    vocabulary: int = 0
    """The number of labels or tokens, with the unknown one, which has id 0."""
    edge_types: int = 0
    """Without the reverse edges."""
    estimates: bool = False
    """Whether the task also asks for the cost of each choice."""
    vectors: NDArray[np.float32] | None = None
    """[vocabulary, width]: pretrained vectors, where the representation has them."""
    choice_names: tuple[str, ...] = ()
    devices: tuple[Profile, ...] = ()
    """Those that the training rows were measured on, where the data set knows them."""
    unit: str = ""
    """Of the training rows' costs, such as `ms`. Like `devices`, a loaded model is not given it."""
    per_device: bool = False
    """Whether each row is one launch on one device, with its time as the only choice."""


@dataclass(frozen=True, eq=False)
class Item:
    """One kernel in numbers."""

    values: NDArray[Any]
    """Node or token ids, or unscaled features."""
    edges: NDArray[np.int32] | None = None
