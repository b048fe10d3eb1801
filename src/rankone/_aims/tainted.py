"""Find the columns that labelling has touched. Predictions from those would be better in the sample than outside it.

Leaving a column out only widens an interval, so a slight doubt is enough.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, bdtrc

from rankone._core.types import Array
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.study.leakage import leaking_columns
from rankone._evaluation.survey.means import Survey
from rankone._features.guesses import Guess
from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells import blank

UNLIKELY = 1e-4
# One or two corrections are what anyone makes in passing.
FEWEST_EDITS = 3


def tainted_columns(snapshot: Snapshot, features: Features | None, guesses: Sequence[Guess]) -> list[str]:
    """Name the columns that were added, edited, filled in or emptied with the labels, or that give them away."""
    labelled = snapshot.target.labelled
    if labelled.all():
        return []
    guessed = [guess.name for guess in guesses]
    names = list(dict.fromkeys([*(features.parsed if features else ()), *guessed]))
    found = {name for name in names if _is_edited(snapshot, name) or _has_other_gaps(snapshot, name)}
    others = {name for name, change in snapshot.record.column_changes.items() if change.is_added}
    if features and labelled.any():
        parsed = {name: cells[labelled] for name, cells in features.parsed.items()}
        others.update(leaking_columns(features.encoding, parsed, snapshot.target))
    # A new model's guesses may come at any time, and may be right in every row.
    found |= others - set(guessed)
    return [name for name in names if name in found]


def unlike_columns(survey: Survey, covered: Array, features: Features | None, guesses: Sequence[Guess]) -> list[str]:
    """Name the columns whose mean in the sample is further from the table's than chance allows."""
    sources = features.encoding.plain.sources if features else []
    numbers = [(name, features.plain[:, place]) for place, name in enumerate(sources)] if features else []
    numbers += [(guess.name, leans) for guess in guesses for leans in guess.leans.T]
    unlikely = 10 * UNLIKELY / max(len(numbers), 1)
    return list(dict.fromkeys(name for name, values in numbers if chance_of_miss(survey, values[covered]) < unlikely))


def chance_of_miss(survey: Survey, values: Array) -> float:
    """Bound the chance that a random sample would miss the mean of these values by so much, as Bernstein does."""
    centred = values - values.mean(dtype=np.float64)
    if not np.ptp(values) > 0:
        return 1.0
    is_drawn = survey.answered | survey.unknown
    steps = centred / survey.chances
    miss = abs(steps[is_drawn].sum())
    variance = (1 - survey.chances) * steps @ centred
    return float(np.exp(-(miss**2) / (2 * (variance + np.abs(steps).max() * miss / 3) or 1.0)))


def _is_edited(snapshot: Snapshot, name: str) -> bool:
    """Say whether a column's changes since labelling began have favoured the rows that people have seen."""
    change = snapshot.record.column_changes.get(name)
    if change is None or change.n_seen < FEWEST_EDITS:
        return False
    seen_share = float((~snapshot.is_open | snapshot.is_sampled).mean())
    return bool(bdtrc(change.n_seen - 1, change.n_seen + change.n_unseen, seen_share) < 100 * UNLIKELY)


def _has_other_gaps(snapshot: Snapshot, name: str) -> bool:
    if name not in snapshot.table.places:
        return False
    labelled = snapshot.target.labelled
    is_blank = blank(snapshot.table.frame[name])
    # Picks may well prefer the rows that have a value, so a sample is the better witness.
    witnesses = labelled & snapshot.is_sampled if snapshot.counts.is_usable else labelled
    count = int(is_blank[witnesses].sum())
    size = int(witnesses.sum())
    usual = is_blank[~labelled].mean()
    # Weights can make a kind of row a few times as common.
    is_rare = bdtr(count, size, usual / 2) < UNLIKELY or (usual == 1 and count < size)
    return bool(is_rare or (count and bdtrc(count - 1, size, min(1.0, 2 * is_blank.mean())) < UNLIKELY))
