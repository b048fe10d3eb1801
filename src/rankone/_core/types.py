"""Names that every layer shares."""

import sys
from typing import Any, TypeAlias

from numpy.typing import NDArray

# NumPy's stubs type much arithmetic as Any. The union accepts that, and still checks every use as an array.
Array: TypeAlias = NDArray[Any] | Any

# A result as plain data, in the form that the command prints as JSON.
Record = dict[str, Any]
EPS = sys.float_info.epsilon
# Rows as they are stored: a dense array, or SciPy's CSR array, which has no type annotations.
Stored: TypeAlias = Any
