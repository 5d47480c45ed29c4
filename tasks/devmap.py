"""Device mapping (Brauckmann et al., CC 2020, section 5.1)."""

from zoo.tasks.base import Task


class DeviceMapping(Task):
    """Choose the fastest device. Speedup is over the device that wins the most rows."""
