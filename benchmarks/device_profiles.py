"""Write the shipped device profiles from the logs that clpeak's users have contributed.

    python benchmarks/device_profiles.py CLPEAK

CLPEAK is a clone of krrishnarraj/clpeak. device_profiles.csv picks one log for each device, and
adds the nominal figures that the log lacks or misreports. A card in checkpoints/devices/cards.csv
takes those from its entry.
"""

import argparse
import csv
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from zoo.devices.architecture import SHIPPED, shipped_architecture
from zoo.devices.cards import nominal_profile
from zoo.devices.catalogue import CARDS, shipped_entries
from zoo.devices.clpeak import choose, from_log
from zoo.devices.logged import complete
from zoo.devices.profile import CREDIT, Profile, to_json
from zoo.system.text import decode

COMMIT = "18c668f"
"""The last commit with the logs of version 1. A row may name a later one."""
NOMINAL = {
    "units": ("units", 1),
    "clock_mhz": ("clock_mhz", 1),
    "cache_kib": ("cache_bytes", 1024),
    "watts": ("watts", 1),
    "memory_gb": ("memory_bytes", 2**30),
    "max_group": ("max_group", 1),
    "local_kib": ("local_bytes", 1024),
}


def profiles(clone: Path) -> Iterator[Profile]:
    for row in csv.DictReader(Path(__file__).with_suffix(".csv").read_text().splitlines()):
        commit, path = row["commit"] or COMMIT, f"results/{row['log']}"
        show = ["git", "-C", str(clone), "show", f"{commit}:{path}"]
        text = decode(subprocess.run(show, capture_output=True, check=True).stdout, path)
        reading = choose(from_log(text, path), path, row["device"])
        known = {key: float(row[cell]) * unit for cell, (key, unit) in NOMINAL.items() if row[cell]}
        entry = shipped_entries().get(row["name"])
        profile = complete(
            reading,
            row["name"],
            f"{CREDIT} (Apache-2.0) on {reading.platform}: "
            f"krrishnarraj/clpeak at {commit}, {path}.",
            nominal_profile(entry, CARDS) if entry else None,
            known,
            shipped_architecture(row["architecture"] or "generic"),
        )
        yield replace(profile, description=row["description"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    for profile in list(profiles(parser.parse_args().clone)):
        (SHIPPED / f"{profile.name}.json").write_text(to_json(profile))
