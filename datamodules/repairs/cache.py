"""Repaired sources are kept on disk, so that only the first job starts a compiler for them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from zoo.datamodules.repairs import rules
from zoo.datamodules.repairs.rules import Repaired
from zoo.kernel import Source
from zoo.system.files import cache_dir
from zoo.system.progress import track
from zoo.system.sealed import read_sealed, write_sealed


def rules_checksum() -> str:
    """Returns a digest that changes whenever the same source may be repaired in another way."""
    return hashlib.sha256(json.dumps([rules.VERSION, rules.CONSTANTS]).encode()).hexdigest()


def repair_all(sources: Sequence[Source]) -> list[Repaired]:
    """Returns each source, made to compile."""
    done = {source: repaired for source in sources if (repaired := _load(source))}
    if missing := [source for source in dict.fromkeys(sources) if source not in done]:
        with track("Checking and repairing published kernels", len(missing)) as advance:
            for source in missing:
                # A concurrent job may have got there in the meantime.
                done[source] = _load(source) or _store(source, rules.repair(source))
                advance(1)
    return [done[source] for source in sources]


def _path(source: Source) -> Path:
    key = hashlib.sha256(
        json.dumps([rules_checksum(), source.flags, source.text]).encode()
    ).hexdigest()
    return cache_dir() / "repairs" / key


def _load(source: Source) -> Repaired | None:
    if not (stored := read_sealed(_path(source))):
        return None
    entry = json.loads(stored)
    return Repaired(replace(source, text=entry["text"]), tuple(entry["repairs"]))


def _store(source: Source, repaired: Repaired) -> Repaired:
    entry = {"text": repaired.source.text, "repairs": repaired.repairs}
    write_sealed(_path(source), json.dumps(entry).encode())
    return repaired
