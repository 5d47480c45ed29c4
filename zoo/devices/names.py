"""Matches the many spellings of a device's name, such as `RTX 3060 Ti` and `rtx3060ti`."""

import difflib
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from zoo.devices.profile import slug

_MAKERS = {"nvidia", "amd", "intel", "apple"}
_BRANDS = _MAKERS | {"geforce", "radeon"}
_FILLER = re.compile(r"\((r|tm)\)|\b(graphics|generation|vf)\b")
"""What drivers add to a name."""
_VARIANT = re.compile(r"pcie(gen\d)?|sxm\d?|nvl|\d+gb|hbm\d")
"""The words that tell the members of one family apart."""


def _atoms(text: str) -> list[str]:
    """Splits a name into atoms, which are its runs of letters and its runs of digits."""
    return re.findall(r"[^\W\d_]+|\d+", _FILLER.sub(" ", text[:200].lower()))


def _number(words: Iterable[str]) -> str:
    """Returns the longest run of digits, which in a device's name is its model's number."""
    return max(re.findall(r"\d+", " ".join(words)), key=len, default="")


@dataclass(frozen=True)
class Listing:
    """A device as the catalogue lists it."""

    name: str
    description: str
    memory: str = ""
    """The memory's size, such as `24gb`, which a spelling may add."""

    @cached_property
    def atoms(self) -> set[str]:
        """The atoms of the name and of the description, without a remark after a comma."""
        return set(_atoms(f"{self.name} {re.sub(r', [a-z].*', '', self.description)}"))

    @property
    def family(self) -> tuple[str, ...]:
        """The atoms that every spelling has: those of the model's number, and all after them."""
        words = [word for word in slug(self.name).split("_") if not _VARIANT.fullmatch(word)]
        if number := _number(words):
            start = next(position for position, word in enumerate(words) if number in word)
            return tuple(_atoms(" ".join(words[start:])))
        return tuple(word for word in words if word not in _BRANDS)

    def spelled(self, text: str) -> set[str] | None:
        """Returns the atoms that `text` consists of, or None if it has one that is not here."""
        atoms, spelled = _atoms(text), set[str]()
        known = self.atoms | set(_atoms(self.memory) if "gb" in atoms else ())
        if any(atom.isdigit() and atom not in known for atom in atoms):
            return None
        longest_first = "|".join(sorted(known, key=len, reverse=True))
        for atom in atoms:
            parts = [atom] if atom in known else re.findall(longest_first, atom)
            if "".join(parts) != atom:
                return None
            spelled.update(parts)
        return spelled

    def leaves_open(self, text: str) -> bool:
        """Tells whether the description names a variant of which `text` says nothing."""
        variants = filter(_VARIANT.fullmatch, slug(self.description).split("_"))
        return not {_atoms(word)[0] for word in variants} - {"hbm"} <= (self.spelled(text) or set())


def containing(text: str, listings: Iterable[Listing]) -> list[Listing]:
    """Returns the devices that have all the words of `text`."""
    return [listing for listing in listings if listing.spelled(text)]


def matching(text: str, listings: Iterable[Listing]) -> list[Listing]:
    """Returns the devices that `text` names. `RTX 3060` does not name the RTX 3060 Ti."""
    return [
        listing
        for listing in containing(text, listings)
        if set(listing.family) <= (listing.spelled(text) or set())
    ]


def nearest(text: str, listings: Sequence[Listing]) -> list[str]:
    """Returns the names of the same series, such as RTX or Xeon, with the closest numbers."""
    atoms = _atoms(text)
    number = _number(atoms)[:12]
    letters = {atom for atom in atoms if not atom.isdigit()} - {"gb"}
    series = {atom for atom in letters - _MAKERS if not _VARIANT.fullmatch(atom)} or letters

    def distance(listing: Listing) -> tuple[float, ...]:
        gap = abs(math.log((int(_number(listing.family)[:12] or 0) + 1) / (int(number or 0) + 1)))
        return (gap > 0, -len(letters & listing.atoms), gap, len(listing.name))

    related = containing(text, listings) or [
        listing
        for listing in listings
        if series & listing.atoms or (len(number) > 3 and number in listing.family)
    ]
    if related:
        return [listing.name for listing in sorted(related, key=distance)[:5]]
    return difflib.get_close_matches(slug(text[:80]), [entry.name for entry in listings], 3, 0.5)
