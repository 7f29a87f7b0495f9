"""Names the kinds of array that the models and the search pass around."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Keys = NDArray[np.int64]
Floats = NDArray[np.float32]
