"""Experiment tracking from stored results. This package is the only user of wandb."""
