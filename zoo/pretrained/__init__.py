"""Checkpoints: their format, where they come from, and the index of those that are shipped."""

from zoo.pretrained.card import Card, Score
from zoo.pretrained.checkpoint import Checkpoint
from zoo.pretrained.storage import load, pack, save

__all__ = ["Card", "Checkpoint", "Score", "load", "pack", "save"]
