"""Names that every layer shares."""

import sys
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

EPS = sys.float_info.epsilon
