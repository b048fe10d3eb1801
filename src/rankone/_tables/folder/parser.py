"""Read every piece's text by the same conventions."""

from dataclasses import dataclass

import pandas as pd

from rankone._tables import kinds
from rankone._tables.table import ReadOptions

WITNESSES = 500


@dataclass(frozen=True)
class Parser:
    """A piece's own cells may leave its decimal mark, units or order of dates open, or differ from the rest's.

    So each column of text is parsed together with some `witnesses`, cells from a sample of the whole.
    """

    kinds: dict[str, str]
    options: ReadOptions
    witnesses: dict[str, pd.Series]

    @classmethod
    def of(cls, found: dict[str, str], options: ReadOptions, sample: pd.DataFrame) -> "Parser":
        texts = [name for name, kind in found.items() if kind != kinds.CATEGORY and sample[name].dtype.kind == "O"]
        distinct = {name: sample[name].dropna().drop_duplicates() for name in texts}
        return cls(
            found, options, {name: cells.iloc[:: len(cells) // WITNESSES + 1] for name, cells in distinct.items()}
        )

    def column(self, cells: pd.Series) -> pd.Series:
        name = str(cells.name)
        if (witnesses := self.witnesses.get(name)) is None or witnesses.empty or cells.empty:
            return kinds.parse(cells, self.kinds[name], self.options)
        return kinds.parse(pd.concat([witnesses, cells]), self.kinds[name], self.options).iloc[len(witnesses) :]

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        return pd.DataFrame({name: self.column(frame[name]) for name in self.kinds}, copy=False)
