"""A NumPy array in a .npy file. Its columns are x1, x2 and so on, unless it names its fields."""

import io

import numpy as np
import pandas as pd

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.layout import typed_table
from rankone._tables.table import Table


class NumpyArray(Format):
    suffixes = (".npy",)
    holds_types = True

    def read(self, source: Source) -> Table:
        try:
            array = np.load(io.BytesIO(source.content), allow_pickle=False)
            frame = pd.DataFrame(array.astype(array.dtype.newbyteorder("=")))
        except (ValueError, EOFError, AttributeError, MemoryError):
            raise InputError("this is not a NumPy array of rows and columns, of numbers or of text.") from None
        names = array.dtype.names or [f"x{place}" for place in range(1, frame.shape[1] + 1)]
        return typed_table(source.path, list(names), frame, source.options)


NUMPY_ARRAY = NumpyArray()
