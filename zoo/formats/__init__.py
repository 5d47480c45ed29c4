"""The files that users write: the manifest of launches, and the CSV of measurements."""
