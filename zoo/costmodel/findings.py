"""The causes that cost a launch most. Each is priced by estimating the launch without it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.analysis.work.account import Account
from zoo.analysis.work.ledger import Place
from zoo.costmodel.causes import Cause, PerformanceFault, causes
from zoo.costmodel.cost import Numbers
from zoo.costmodel.fitted import Fitted, counts_of
from zoo.costmodel.utilisation import kernel_share
from zoo.devices.profile import Profile

_ALONE = 0.2
"""A line with this share of its fault's cost is named by itself. Lesser ones are named together."""

_Site = tuple[PerformanceFault, Place]


@dataclass(frozen=True)
class Diagnosis:
    """One fault on one or more lines."""

    cause: Cause
    """The cause on the costliest of those lines, as described for the GPU that it costs most."""
    choice: str | None
    """That GPU, unless the message holds for all of them."""
    others: tuple[Place, ...]
    """The other lines."""
    shares: Mapping[str, float]
    """On each GPU, the share of the kernel's own time that removing it would save."""


class _Pricing:
    """Estimates one launch on one GPU without some of its causes."""

    def __init__(self, fitted: Fitted, account: Account, device: Profile) -> None:
        self._fitted, self._features, self._device = fitted, account.features, device
        self.causes = {(cause.fault, cause.place): cause for cause in causes(account, device)}

    def _without(self, sites: Sequence[_Site]) -> Mapping[str, float]:
        """Returns the launch's features with the causes at `sites` removed."""
        features = dict(self._features)
        for site in filter(self.causes.__contains__, sites):
            for name, change in self.causes[site].changes.items():
                features[name] = max(features[name] + change, 0)
        return features

    def savings(self, groups: Sequence[Sequence[_Site]]) -> Numbers:
        """Returns [2, groups]: what removing each group of causes saves.

        The first row is a share of the kernel's own time. The second is a share of that time and
        the launch's latency together, which decides whether a finding is worth naming.
        """
        work = counts_of([self._without(sites) for sites in ([], *groups)])
        estimate = self._fitted.estimate(work, self._device)
        saved = np.maximum(1 - estimate.seconds[1:] / estimate.seconds[0], 0)
        kernel = kernel_share({limit: share[0] for limit, share in estimate.shares.items()})
        return np.array([saved / kernel, saved / (kernel + estimate.shares["launch"][0])])


def _grouped(costs: Mapping[_Site, float]) -> Iterator[list[_Site]]:
    """Yields the sites that make one finding, the costliest first."""
    for fault in dict.fromkeys(fault for fault, _ in costs):
        sites = sorted((site for site in costs if site[0] is fault), key=lambda site: -costs[site])
        least = max(fault.least, _ALONE * sum(costs[site] for site in sites))
        yield from ([site] for site in sites if costs[site] >= least)
        if lesser := [site for site in sites if costs[site] < least]:
            yield lesser


def diagnose(fitted: Fitted, account: Account, devices: Mapping[str, Profile]) -> list[Diagnosis]:
    """Returns what is worth mending on any GPU among `devices`, the largest share first."""
    pricings = {
        choice: _Pricing(fitted, account, device)
        for choice, device in devices.items()
        if device.device_class == "gpu"
    }
    sites = list(dict.fromkeys(site for pricing in pricings.values() for site in pricing.causes))
    if not sites:
        return []
    alone = [pricing.savings([[site] for site in sites])[1] for pricing in pricings.values()]
    groups = list(_grouped(dict(zip(sites, np.max(alone, axis=0), strict=True))))
    shares, worth = np.stack([pricing.savings(groups) for pricing in pricings.values()], axis=2)
    diagnoses = []
    for (first, *others), by_choice, weights in zip(groups, shares, worth, strict=True):
        if weights.max() >= first[0].least:
            ranked = [list(pricings)[position] for position in np.argsort(-weights)]
            seen = {choice: pricings[choice].causes.get(first) for choice in ranked}
            choice, cause = next((choice, cause) for choice, cause in seen.items() if cause)
            is_general = all(other and other.message == cause.message for other in seen.values())
            places = tuple(sorted(place for _, place in others))
            saved = dict(zip(pricings, by_choice.tolist(), strict=True))
            diagnoses.append(Diagnosis(cause, None if is_general else choice, places, saved))
    return sorted(diagnoses, key=lambda diagnosis: -max(diagnosis.shares.values()))
