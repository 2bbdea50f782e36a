"""Names for the array types in signatures, and arrays with named fields."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Array = NDArray[Any]
Record = Any
"""One element of an array whose dtype has named fields. A kernel reads `record.name`."""


def record(**fields: Any) -> np.dtype[Any]:
    """A dtype with named fields. `(np.float32, 4)` makes a field of four."""
    return np.dtype(list(fields.items()), align=True)


class OwnsArrays:
    """For classes whose arrays go to kernels. joblib unpickles arrays as read-only maps of a file."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _owned(value) for name, value in state.items()})


def _owned(value: Any) -> Any:
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*map(_owned, value))
    return (
        np.require(value, requirements=["C", "A", "W", "O", "E"]) if isinstance(value, np.ndarray) else value
    )
