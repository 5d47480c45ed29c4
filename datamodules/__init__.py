"""Data sets as LightningDataModules, with their splits and batching."""
