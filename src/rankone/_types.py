"""Names that every layer shares."""

import sys
from typing import Any, TypeAlias

from numpy.typing import NDArray

# NumPy's stubs type much arithmetic as Any. The union accepts that, and still checks every use as an array.
Array: TypeAlias = NDArray[Any] | Any

EPS = sys.float_info.epsilon
# Rows as they are stored: a dense array, or SciPy's CSR array, which has no type annotations.
Stored: TypeAlias = Any
