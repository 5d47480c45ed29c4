"""From a command line to finished jobs: composition, checks, launchers and resumption."""
