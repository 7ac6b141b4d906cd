"""Type aliases for NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type AnyArray = NDArray[Any]
type BoolArray = NDArray[np.bool_]
type UInt8Array = NDArray[np.uint8]
type Float32Array = NDArray[np.float32]
type Float64Array = NDArray[np.float64]
