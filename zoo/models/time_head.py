"""A network's head for times: a sum of its inputs, each at a price that the network adjusts.

A time spans seven orders of magnitude and is nearly proportional to whichever count limits the
launch. A perceptron must learn that from the rows and cannot carry it beyond them, while this sum
has it built in.
"""

import torch
from torch import Tensor, nn

_ROUNDS = 100
_ROBUST = 0.3
"""The error in log time beyond which a row pulls no harder on the starting prices."""
_ABSENT = -60.0
"""The logarithm that stands for an amount of zero."""


class TimeHead(nn.Module):
    """Takes `outputs` numbers from a network: a factor on each term's price, and one on all."""

    log_prices: Tensor
    used: Tensor
    """Whether each term counts. An input that never varied in training does not."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        terms = inputs + 1
        self.outputs = terms + 1
        self.register_buffer("log_prices", torch.zeros(terms))
        self.register_buffer("used", torch.ones(terms, dtype=torch.bool))

    def _log_amounts(self, aux: Tensor) -> Tensor:
        """Returns [rows, terms], with a last term that is constant."""
        amounts = nn.functional.pad(aux, (0, 1), value=1.0)
        return amounts.log().where((amounts > 0) & self.used, _ABSENT)

    def fit(self, aux: Tensor, log_costs: Tensor) -> None:
        """Starts from the fixed prices that suit the training rows, found by iterative scaling."""
        self.used = nn.functional.pad((aux != aux[0]).any(dim=0), (0, 1), value=True)
        amounts = self._log_amounts(aux)
        prices = (log_costs - amounts).quantile(0.05, dim=0).clamp_max(log_costs.max())
        for _ in range(_ROUNDS):
            terms = amounts + prices
            errors = (terms.logsumexp(dim=1, keepdim=True) - log_costs).clamp(-_ROBUST, _ROBUST)
            shares = terms.softmax(dim=1)
            prices -= 1.5 * (shares * errors).sum(dim=0) / (shares.sum(dim=0) + 1e-3)
        self.log_prices = prices

    def forward(self, aux: Tensor, factors: Tensor | None = None) -> Tensor:
        """Returns [rows, 1]: the logarithm of each row's cost, by default at the fixed prices."""
        own, shared = (0, 0) if factors is None else factors.tensor_split([-1], dim=1)
        terms = self._log_amounts(aux) + self.log_prices + own
        return terms.logsumexp(dim=1, keepdim=True) + shared
