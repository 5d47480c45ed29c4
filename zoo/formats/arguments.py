"""A kernel argument: how a manifest declares it, and the data that it stands for."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zoo.errors import UserError, unknown
from zoo.formats.expressions import count, evaluate
from zoo.system.sizes import LARGEST

SCALARS = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "long": "int64",
    "ulong": "uint64",
    "half": "float16",
    "float": "float32",
    "double": "float64",
}
TYPE = re.compile(r"(?P<scalar>[A-Za-z_]\w*?)(?P<lanes>2|3|4|8|16)?")
_DECLARATION = re.compile(
    rf"(?:(?P<role>in|out|inout|device|local)\s++)?(?P<type>{TYPE.pattern})\s*+"
    r"(?:\[(?P<count>[^\]]+)\])?\s*+(?:=\s*+(?P<fill>.+))?"
)


@dataclass(frozen=True)
class Argument:
    """One of a kernel's arguments, as a manifest declares it."""

    name: str
    role: str
    """`in`, `out`, `inout`, `local`, `value`, or `device` for a buffer that is never copied."""
    type: str
    """The type as OpenCL C spells it, such as `float4`."""
    dtype: str
    length: int
    """The number of scalars, so that one `float4` counts as 4."""
    fill: str
    """The expression that gives the initial contents."""

    @property
    def bytes(self) -> int:
        return self.length * np.dtype(self.dtype).itemsize

    @property
    def sent(self) -> bool:
        return self.role in ("in", "inout")

    @property
    def fetched(self) -> bool:
        return self.role in ("out", "inout")

    @property
    def is_buffer(self) -> bool:
        """Whether it lies in the device's global memory."""
        return self.role not in ("local", "value")

    def data(self, names: Mapping[str, float], sample: Sequence[int] | None = None) -> NDArray[Any]:
        """Returns the initial contents, or the elements at `sample`. Every device gets the same."""
        positions = np.arange(self.length) if sample is None else np.array(sample)
        length = len(positions)
        generator = np.random.default_rng(zlib.crc32(self.name.encode()))
        is_integer = np.issubdtype(self.dtype, np.integer)

        def random(low: float, high: float) -> NDArray[Any]:
            if is_integer:
                wide = np.uint64 if high > 2**63 else np.int64
                return generator.integers(int(low), int(high), length, wide)
            return generator.uniform(low, high, length)

        values = np.asarray(evaluate(self.fill, {**names, "i": positions, "random": random}))
        bounds = np.iinfo(self.dtype) if is_integer else np.finfo(self.dtype)
        if values.min() < bounds.min or values.max() > bounds.max:
            raise UserError(f"'{self.fill}' gives values that do not fit in {self.type}.")
        return np.broadcast_to(values, length).astype(self.dtype)


def declare(name: str, text: str, names: Mapping[str, float]) -> Argument:
    """Returns the argument that text like `in float[n] = random(0, 1)` or `int = n` declares."""
    match = _DECLARATION.fullmatch(text.strip())
    if not match or bool(match["role"]) != bool(match["count"]):
        raise UserError(
            f"Cannot read '{text}'. A buffer is like 'in float[n]', with in, out, inout, device or "
            "local. A value is like 'int = n'."
        )
    if match["scalar"] not in SCALARS:
        raise unknown("type", match["type"], SCALARS)
    role, dtype = match["role"] or "value", SCALARS[match["scalar"]]
    if role == "value" and not match["fill"]:
        raise UserError(f"'{text}' has no value. Write it like '{match['type']} = 1'.")
    if role == "local" and match["fill"]:
        raise UserError("OpenCL cannot fill local memory from the host. Remove the '=' part.")
    # OpenCL pads vectors of three to four.
    lanes = 4 if match["lanes"] == "3" else int(match["lanes"] or 1)
    random = "random(0, 100)" if np.issubdtype(dtype, np.integer) else "random(0, 1)"
    fill = match["fill"] or (random if role in ("in", "inout", "device") else "0")
    argument = Argument(
        name, role, match["type"], dtype, lanes * count(match["count"] or "1", names), fill
    )
    if argument.bytes > LARGEST:
        raise UserError(f"'{text}' is too large: the limit is 2**60 bytes.")
    # The two ends show a faulty expression before anything is measured.
    argument.data(names, [*range(min(15, argument.length - 1)), argument.length - 1])
    return argument
