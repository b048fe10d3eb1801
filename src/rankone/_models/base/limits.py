"""Which tables a family can take, and how long it needs. This is an optional part of a family."""

import math
from collections.abc import Mapping
from typing import Any

from rankone._core.types import Array

# The options that the user gave for a model, by keyword.
Options = Mapping[str, Any]


class Limits:
    """This default takes any table that has no text, and makes no guess at the time."""

    # A search on a much larger table takes a sample of about so many rows.
    most_searched_rows = math.inf

    def seconds(self, options: Options, n_rows: int, width: int, n_classes: int) -> float:
        """Guess the time, on two cores, to fit and score one setting.

        The guess only warns of a long job, or refuses one. It never changes a score.
        """
        return 0.0

    def refuses_text(self, options: Options, n_rows: int, n_classes: int) -> str | None:
        """Give the reason, if the model cannot be fitted and scored on many more sparse columns than rows."""
        return "this kind of model cannot take it"

    def has_too_many_classes(self, n_rows: int, width: int, n_classes: int) -> bool:
        """Say whether so many classes make it too slow to be the default."""
        return False

    def check(self, options: Options, width: int, class_sizes: Array) -> None:
        """Raise an InputError if it cannot be fitted to such a table, or cannot be scored fairly on it."""

    def check_for_comparison(self, options: Options, width: int) -> None:
        """Raise an InputError if, on such a table, a candidate would hold up the rest."""

    def check_for_folder(self, options: Options) -> None:
        """Raise an InputError if these options need all the rows in one process."""
