"""What one warp's access asks of memory: lines and sectors, or passes through the banks.

The rules are those of the CUDA programming guide's sections on global and shared memory. GPUs with
wider warps serve them in parts of 32 lanes or fewer, so the same counts apply.
"""

from typing import NamedTuple

import numpy as np

from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.work.features import WARP
from zoo.analysis.work.machine.probes import Mask

LINE, SECTOR, WORD = 128, 32, 4
"""Sizes in bytes. One pass through the banks of local memory also moves a line's worth."""


class BankPasses(NamedTuple):
    """The passes through the banks of local memory that a request takes, on average."""

    total: Numbers
    conflicts: Numbers
    """The passes that it would not take if no two lanes met in one bank."""


class WarpRequests:
    """The addresses of one access in the warps of a few work-groups, for some launches."""

    def __init__(self, addresses: Numbers, active: Mask) -> None:
        self._active = active.reshape(len(active), -1, WARP)
        self._addresses = np.where(self._active, addresses.reshape(self._active.shape), np.nan)
        self._requests = self._active.any(axis=-1).sum(axis=-1)
        self.lanes = self._mean(self._active.sum(axis=-1))
        """The lanes that take part in a request, on average."""

    def _mean(self, by_warp: Numbers) -> Numbers:
        return np.asarray(by_warp.sum(axis=-1) / self._requests)

    def distinct(self, unit: float) -> Numbers:
        """Returns how many pieces of `unit` bytes a request starts its accesses in, on average."""
        pieces = np.sort(self._addresses // unit)
        return self._mean((pieces[..., 1:] > pieces[..., :-1]).sum(axis=-1)) + 1

    def _passes(self, size: int, lanes: int) -> Numbers:
        """Returns [launches, warps]: the passes where `lanes` neighbours are served together."""
        slots = LINE // size
        pieces = np.sort((self._addresses // size).reshape(-1, lanes))
        counted = ~np.isnan(pieces)
        counted[:, 1:] &= pieces[:, 1:] > pieces[:, :-1]
        part, _ = counted.nonzero()
        banks = part * slots + (pieces[counted] % slots).astype(np.intp)
        busiest = np.bincount(banks, minlength=len(pieces) * slots).reshape(-1, slots).max(axis=-1)
        return np.asarray(busiest.reshape(*self._active.shape[:2], -1).sum(axis=-1))

    def passes(self, size: int) -> BankPasses:
        """Returns the passes through the banks of a request for `size` bytes in each lane.

        Wide accesses are served by halves or quarters of a warp. Two such parts go together where
        neighbouring lanes ask for the same address.
        """
        size = max(1 << (size - 1).bit_length(), WORD)
        parts = size // WORD
        passes = self._passes(size, WARP // parts)
        least = np.full_like(passes, parts)
        if parts > 1:
            lanes, is_paired = np.arange(WARP), np.zeros(passes.shape, bool)
            for partner in (lanes ^ 1, lanes ^ 2):
                is_paired |= ~(np.abs(self._addresses - self._addresses[..., partner]) > 0).any(-1)
            passes = np.where(is_paired, self._passes(size, 2 * WARP // parts), passes)
            least[is_paired] = parts // 2
        return BankPasses(self._mean(passes), self._mean(np.maximum(passes - least, 0)))
