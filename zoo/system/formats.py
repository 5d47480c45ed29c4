"""The one check that every stored format makes of its version."""

from zoo.errors import UserError


def check_version(what: object, version: float, newest: int) -> None:
    """Refuses `what`, a file or its description, if a later kernel-zoo wrote it."""
    if version > newest:
        raise UserError(
            f"{what} has the newer format version {version:g}, and this kernel-zoo reads up to "
            f"{newest}. Upgrade kernel-zoo."
        )
