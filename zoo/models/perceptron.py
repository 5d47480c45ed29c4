"""A perceptron on a vector representation, with the head that the graph networks and LSTMs have.

It is `model=mlp` in `task=runtime`. The paper's Levenberg-Marquardt, in `mlp.py`, minimises only a
squared error, and with the counts as inputs it would have more weights to fit than there are rows.
"""

from collections.abc import Sequence

from torch import Tensor, nn

from zoo.models.base import Shape
from zoo.models.network import Network, perceptron
from zoo.models.scaling import Squash
from zoo.system import settings


class Perceptron(Network):
    """The `hidden` layers encode a kernel's features, and the `head` adds the auxiliary inputs."""

    kind = "vector"

    def __init__(
        self,
        shape: Shape,
        hidden: Sequence[int] = (32,),
        head: Sequence[int] = (32,),
        aux_bins: int = 2,
        batch_norm: bool = False,
    ) -> None:
        widths = len(shape.features), *settings.widths("model.hidden", hidden)
        super().__init__(shape, widths[-1], head, aux_bins, batch_norm)
        self.encoder = nn.Sequential(Squash(), *perceptron(*widths))

    def embed(self, code: Tensor) -> Tensor:
        vectors: Tensor = self.encoder(code)
        return vectors
