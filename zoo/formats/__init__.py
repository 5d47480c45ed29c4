"""The files that users write: manifests, T1 tuning problems and CSVs of measurements."""
