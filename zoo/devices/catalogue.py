"""Finds the profile that a user names: a shipped or calibrated one, a card's entry, or a log's."""

import csv
import functools
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import platformdirs

from zoo.devices import clpeak
from zoo.devices.architecture import SHIPPED
from zoo.devices.cards import RANGES, Entry, nominal_profile
from zoo.devices.logged import complete
from zoo.devices.names import Listing, containing, matching, nearest
from zoo.devices.profile import REMEDY, Profile, from_document, slug
from zoo.errors import UserError
from zoo.system.files import from_home
from zoo.system.text import MIB, read_text

CARDS = SHIPPED / "cards.csv"
LARGEST_FILE = 8 * MIB
ALL = "all"
DESKTOP = ("intel_i9_13900k", "geforce_rtx_4070")
"""A recent desktop's CPU and GPU."""
_CARDS_HEADER = re.compile(r"^(?=.*[,;\t|])[^#:<\n]*\b(architecture|boost_mhz)\b", re.I | re.M)
_CLPEAK_HEADER = re.compile(r"^(?=.*\btest\b)(?=.*\bdevice\b)[^#:<\n]*\bmetric\b", re.I | re.M)


def calibrated_dir() -> Path:
    """Returns the folder of calibrated profiles. They cannot be fetched, so it is no cache."""
    return platformdirs.user_data_path("kernel-zoo") / "devices"


def _files(folder: Path) -> dict[str, Path]:
    return {slug(path.stem): path for path in sorted(folder.glob("*.json"))}


@functools.cache
def _shipped_files() -> dict[str, Path]:
    return _files(SHIPPED)


@functools.cache
def shipped_entries() -> dict[str, Entry]:
    """Returns the shipped cards by name. The usual member of a family comes before the others."""
    return {row["name"]: row for row in csv.DictReader(CARDS.read_text("utf-8").splitlines())}


@functools.cache
def _shipped_listings() -> list[Listing]:
    """Returns the words by which each shipped device can be named."""
    listings = {
        name: Listing(name, entry["description"], f"{entry['memory_gb']}gb")
        for name, entry in shipped_entries().items()
    }
    for name, path in _shipped_files().items():
        if name not in listings:
            listings[name] = Listing(name, json.loads(path.read_bytes())["description"])
    return list(listings.values())


def _shipped(name: str) -> Profile:
    """Returns a shipped device's profile: that of its log if it has one, or else its card's."""
    path = SHIPPED / f"{name}.json"
    if path.exists():
        profile = from_document(json.loads(path.read_bytes()), path)
    else:
        profile = nominal_profile(shipped_entries()[name], CARDS)
    return replace(profile, is_shipped=True)


def shipped_profiles() -> list[Profile]:
    return [_shipped(name) for name in sorted({*shipped_entries(), *_shipped_files()})]


def calibrated_profiles() -> list[Profile]:
    """Returns the profiles that `zoo devices calibrate` has kept on this machine."""
    return [read_profile(path) for path in _files(calibrated_dir()).values()]


def filtered(text: str, profiles: Sequence[Profile]) -> list[Profile]:
    """Returns the profiles that `text` fits, by their names, class or architecture."""
    listings, key = [Listing(p.name, p.description) for p in profiles], slug(text)
    # Whole words come first, or `a100` would list the RTX A1000.
    named = set(containing(text, listings)) or {
        listing for listing in listings if key in slug(f"{listing.name} {listing.description}")
    }
    kept = [
        profile
        for profile, listing in zip(profiles, listings, strict=True)
        if listing in named
        or key == profile.device_class
        or profile.architecture.name.startswith(key)
    ]
    if not kept:
        raise UserError(f"No device matches '{text:.80}'.{_hint(nearest(text, listings))}")
    return kept


def _hint(near: Sequence[str]) -> str:
    return f" The nearest names are {', '.join(near)}." if near else ""


def known_card(reported: str) -> Profile | None:
    """Returns the shipped GPU that a driver calls `reported`, for the figures that drivers omit."""
    members = matching(re.sub(r"\((?!(R|TM)\)).*", "", reported), _shipped_listings())
    if len({member.family for member in members}) != 1:
        return None
    card = _shipped(members[0].name)
    return card if card.device_class == "gpu" else None


def _records(text: str, first: re.Pattern[str], path: Path) -> list[dict[str, str]]:
    """Returns the rows of a CSV as any spreadsheet saves it, with a point in their numbers."""
    from zoo.formats.sheet import decimal_mark, read_records, readings

    lines = text.split("\n")
    start = next(n for n, line in enumerate(lines) if first.search(line[:4096]))
    try:
        (header, *records), delimiter = read_records(lines, start)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    columns = list(map(slug, header.cells))
    if long := [record.line for record in records if len(record.cells) > len(columns)]:
        raise UserError(f"{path}:{long[0]} has more cells than the header. Quote commas.")
    rows = [dict(zip(columns, record.cells, strict=False)) for record in records]
    cells = [(row, key) for row in rows for key in row if key in RANGES or key == "value"]
    mark = decimal_mark((row[key] for row, key in cells), delimiter)
    for row, key in cells:
        if numbers := readings(row[key]):
            row[key] = f"{numbers.get(mark or '', max(numbers.values())):.10g}"
    return rows


def _card(entries: list[dict[str, str]], path: Path, pick: str) -> Profile:
    """Returns the only card of a user's file, or the one whose name or number is `pick`."""
    names = [entry.get("name") or str(number) for number, entry in enumerate(entries, 1)]
    if not entries:
        raise UserError(f"{path} has no card. Add a row below its header.")
    if len(entries) == 1 and not pick:
        return nominal_profile(entries[0], path)
    for number, entry in enumerate(entries, 1):
        if pick and slug(pick) in (str(number), slug(entry.get("name", ""))):
            return nominal_profile(entry, path)
    raise UserError(
        f"{path} has the cards {', '.join(names):.400}. Name one, as in {path}#{names[0]:.80}."
    )


def _document(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON: {error}. {REMEDY}") from error


def _read(path: Path, pick: str) -> Profile:
    """Reads a profile, a card's entry or any of clpeak's formats, whichever the file holds."""
    text = read_text(path, LARGEST_FILE)
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        document = _document(text, path)
        if isinstance(document, dict) and "entries" in document:
            readings = clpeak.from_json(document, path)
        elif pick:
            raise UserError(f"{path} is one device's profile. Leave out #{pick}.")
        else:
            return from_document(document, path)
    elif _CARDS_HEADER.search(text[:4096]):
        return _card(_records(text, _CARDS_HEADER, path), path, pick)
    elif _CLPEAK_HEADER.search(text[:4096]):
        readings = clpeak.from_rows(_records(text, _CLPEAK_HEADER, path))
    else:
        readings = clpeak.from_log(text, path)
    reading = clpeak.choose(readings, path, pick)
    return complete(reading, path.stem, f"clpeak: {path.name}", known_card(reading.device))


def read_profile(path: Path, pick: str = "") -> Profile:
    """Returns a file's device, named by its stem. `pick` is what follows a `#` after its path."""
    name = f"{path.stem}#{pick}" if pick else path.stem
    return replace(_read(path, pick), name=name, is_shipped=False)


def _by_spelling(word: str, calibrated: Mapping[str, Path]) -> tuple[Profile, str | None]:
    """Returns what `resolve` does, for a word that is no exact name and no path."""
    members = matching(word, _shipped_listings())
    if len({member.family for member in members}) == 1:
        usual, note = members[0], None
        if len(members) > 1 and usual.leaves_open(word):
            others = ", ".join(member.name for member in members[1:])
            note = f"{word} is taken as the {usual.description}. Its family also has {others}."
        return _shipped(usual.name), note
    is_ambiguous = len(containing(word, _shipped_listings())) > 1
    near = nearest(word, [*_shipped_listings(), *(Listing(name, "") for name in calibrated)])
    hint = _hint(near)
    raise UserError(
        f"{'Ambiguous' if is_ambiguous else 'Unknown'} device '{word:.80}'.{hint} zoo devices list "
        "shows all. The path of a profile, of a card's entry or of a clpeak log works too."
    )


def resolve(word: str) -> tuple[Profile, str | None]:
    """Returns the device that `word` names, and a note if it is only a family's usual member.

    The profile is named `word`, as it is given, or after its file.
    """
    word = word.strip()
    calibrated, key = _files(calibrated_dir()), slug(word)
    is_path = bool(re.search(r"[/\\.]", word))
    if not is_path and key in calibrated:
        return replace(read_profile(calibrated[key]), name=word), None
    if not is_path and (key in _shipped_files() or key in shipped_entries()):
        return replace(_shipped(key), name=word), None
    file, _, pick = word.rpartition("#")
    for path, after in ((word, ""), (file, pick)):
        if path and len(path) < 4096 and _is_given(from_home(path), is_path):
            return read_profile(from_home(path), after), None
    if is_path:
        raise UserError(f"{word} does not exist. Give a profile, a clpeak log or a device's name.")
    profile, note = _by_spelling(word, calibrated)
    return replace(profile, name=word), note


def _is_given(path: Path, is_path: bool) -> bool:
    """Tells whether a word means this file. A folder called `a100` does not hide the device."""
    return len(path.name) < 256 and path.exists() and (is_path or not path.is_dir())


def find_profile(word: str) -> Profile:
    """Returns the device that `word` names, for a caller that has no place for a note."""
    return resolve(word)[0]


def resolve_all(words: Iterable[str]) -> tuple[list[Profile], list[str]]:
    """Returns the devices of some words, and their notes. `all` adds every other device."""
    words = [word.strip() for word in words]
    resolved = [resolve(word) for word in words if word.lower() != ALL]
    profiles: dict[str, Profile] = {}
    for profile, _ in resolved:
        # The names become choices, so they must differ.
        if profiles.setdefault(profile.name.casefold(), profile) is not profile:
            raise UserError(
                f"Two devices are named {profile.name}. Give each once, or rename a file."
            )
    if len(resolved) < len(words):
        for profile in (*calibrated_profiles(), *shipped_profiles()):
            if not any(profile.is_same_device(named) for named, _ in resolved):
                profiles.setdefault(profile.name.casefold(), profile)
    return list(profiles.values()), [note for _, note in resolved if note]
