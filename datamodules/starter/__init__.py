"""The starter set: kernels written for this project, their manifest, and one measurement."""

from pathlib import Path

MANIFEST = Path(__file__).with_name("starter.yaml")
MEASUREMENTS = Path(__file__).with_name("starter.csv")
