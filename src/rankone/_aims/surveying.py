"""A snapshot as a survey: its random sample, its groups, and a prediction for every row."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankone._aims.estimates import MEAN
from rankone._aims.tainted import tainted_columns, unlike_columns
from rankone._core.messages import InputError, Note, OptionError
from rankone._core.types import Array
from rankone._evaluation.study.class_names import known_classes
from rankone._evaluation.study.dataset import Features
from rankone._evaluation.survey.means import Survey
from rankone._evaluation.survey.predictions import Predictions, label_predictions, predictions
from rankone._features.columns.category import Category
from rankone._features.columns.reading import read_column
from rankone._features.guesses import Guess, read_guesses
from rankone._labelling.concerns import late_labels
from rankone._labelling.snapshot import Snapshot
from rankone._tables.cells import categories
from rankone._tables.marks import WEIGHTED
from rankone._tables.table import Table, split_names

MOST_GROUPS = 200
NO_GROUP = "(missing)"

# Labelling until an interval is narrow stops soonest when the misses happen to be few. So its intervals are widened by
# about this factor, which was set by simulation.
STOPPING_STRETCH = 1.25


class ComesOfLabelling(Note):
    columns: list[str]
    template = "Left out of the estimates, since the labels may have gone into it: {columns:columns}."


class GuessEdited(Note):
    columns: list[str]
    template = (
        "Neither used nor judged, since it seems to have been changed in the labelled rows: {columns:columns}. "
        "Put back what the model said."
    )


class WeightsLost(Note):
    count: int
    template = (
        "Not in the sample, since only the journal knew their chances: {count:#label} marked 'weighted'. "
        "To use those, keep the table's .rankone.sqlite file beside it."
    )


class NotRandomError(InputError):
    """The labels cannot speak for the table."""


@dataclass(frozen=True, eq=False)
class Surveyed:
    """The `features` are of all the rows, if there are any. With `all_random`, every labelled row counts as drawn."""

    snapshot: Snapshot
    features: Features | None
    all_random: bool = False

    @cached_property
    def classes(self) -> list[Any] | None:
        target = self.snapshot.target
        return known_classes(self.snapshot.descriptions, target) if target.has_classes else None

    @property
    def outputs(self) -> list[Any]:
        return [MEAN] if self.classes is None else self.classes

    @property
    def are_several(self) -> bool:
        return self.snapshot.target.predicted_as == "labels"

    @cached_property
    def unasked(self) -> dict[int, Array]:
        """For the place of each label that came late, which rows were answered before it."""
        by_key = self.snapshot.unasked
        keys = map(self.snapshot.key, self.outputs) if by_key else ()
        return {place: by_key[key] for place, key in enumerate(keys) if key in by_key}

    @cached_property
    def labels(self) -> Array:
        """Each row's amount, or a 1 for its class, as (rows, outputs). Whatever is not known is 0."""
        target = self.snapshot.target
        labels = np.zeros((len(target.labelled), len(self.outputs)), np.float32 if self.classes else np.float64)
        labels[target.labelled] = target.values[:, None] if self.classes is None else target.indicators(self.classes)
        for place, is_earlier in self.unasked.items():
            labels[is_earlier, place] = 0
        return labels

    @cached_property
    def _all_guesses(self) -> list[Guess]:
        setup = self.snapshot.setup
        return read_guesses(self.snapshot.table, setup.guesses, self.classes, setup.find, are_several=self.are_several)

    @cached_property
    def guesses(self) -> list[Guess]:
        return [guess for guess in self._all_guesses if guess.name not in self.of_labelling]

    @cached_property
    def unlike(self) -> list[str]:
        """The columns in which the sample is not like the table."""
        has_sample = self.all_random or self.snapshot.sample_standing is not None
        if self.is_census or not has_sample or not self.snapshot.target.labelled[self.covered].any():
            return []
        return unlike_columns(self._design, self.covered, self.features, self._all_guesses)

    @cached_property
    def of_labelling(self) -> list[str]:
        """The columns that the labels may have gone into. No prediction uses those."""
        return list(dict.fromkeys(tainted_columns(self.snapshot, self.features, self._all_guesses) + self.unlike))

    @property
    def notes(self) -> list[Note]:
        guessed = [guess.name for guess in self._all_guesses]
        notes = [note for guess in self.guesses for note in guess.notes]
        if others := [name for name in self.of_labelling if name not in guessed]:
            notes.append(ComesOfLabelling(others))
        if edited := [name for name in self.of_labelling if name in guessed]:
            notes.append(GuessEdited(edited))
        snapshot = self.snapshot
        notes += late_labels(snapshot.target, self.outputs, snapshot.unasked)
        is_stray = (snapshot.record.summary["marks"][snapshot.ids] & WEIGHTED > 0) & ~snapshot.is_sampled
        if not self.is_census and (count := int((is_stray & snapshot.target.labelled).sum())):
            notes.append(WeightsLost(count))
        return notes

    @cached_property
    def predictions(self) -> Predictions:
        labelled = np.flatnonzero(self.snapshot.target.labelled)
        features = self.features if len(labelled) < len(self.labels) else None
        if features and self.of_labelling:
            columns = [column for column in features.encoding.columns if column.name not in self.of_labelling]
            features = features.with_only(columns) if columns else None
        leans = [guess.leans for guess in self.guesses]
        if self.are_several:
            labels = self.labels.copy()
            for place, is_earlier in self.unasked.items():
                labels[is_earlier, place] = np.nan
            return label_predictions(features, leans, labelled, labels)
        return predictions(features, leans, labelled, self.labels, are_classes=self.classes is not None)

    @property
    def is_census(self) -> bool:
        return not self.snapshot.counts.n_open

    @property
    def is_weighted(self) -> bool:
        standing = self.snapshot.sample_standing
        return not self.is_census and standing is not None and self.snapshot.record.sample.is_weighted(standing.draw)

    @cached_property
    def covered(self) -> Array:
        """The positions of the rows that the results speak for."""
        is_all = self.is_census or self.all_random
        return np.arange(len(self.labels)) if is_all else np.flatnonzero(self.snapshot.is_covered)

    def survey(self, clusters: Array | None = None) -> Survey:
        """Describe the sample of the `covered` rows. Labels that cannot speak for them are refused."""
        stops_at_a_width = "width" in self.snapshot.setup.keywords and not self.is_census
        stretch = STOPPING_STRETCH if stops_at_a_width else 1.0
        return replace(self._design, clusters=clusters, optimism=self.predictions.optimism, stretch=stretch)

    @cached_property
    def _design(self) -> Survey:
        snapshot = self.snapshot
        labelled = snapshot.target.labelled[self.covered]
        standing = snapshot.sample_standing
        if labelled.any() and not self.outputs:
            raise NotRandomError(
                "no row has any label so far, so there is nothing to count. Name some with {classes=}."
            )
        if not labelled.any():
            raise NotRandomError(
                "no row has a label in {name!r} yet. Draw some with {count=}.", name=snapshot.target.name
            )
        if self.all_random and (snapshot.record.summary["marks"] & WEIGHTED).any() and not self.is_census:
            raise OptionError("all_random", "this table's draws were weighted, so leave {option} out.")
        if self.is_census or self.all_random:
            is_drawn = ~snapshot.is_open
            found = Survey(np.full(len(labelled), is_drawn.mean()), labelled, is_drawn & ~labelled)
        elif standing is None:
            raise _not_random(snapshot)
        else:
            ids = snapshot.ids[self.covered]
            is_unknown = standing.is_drawn[ids] & ~labelled
            chances = snapshot.record.sample.chances(ids, standing.draw)
            found = Survey(
                chances, standing.is_drawn[ids] & labelled, is_unknown, standing.n_unknown - int(is_unknown.sum())
            )
        return found

    @cached_property
    def group_columns(self) -> list[str]:
        given = self.snapshot.setup.keywords.get("by")
        return [self.snapshot.table.column(name, "by") for name in split_names(self.snapshot.table.places, given)]

    @cached_property
    def grouping(self) -> tuple[Array, list[str]] | None:
        """Each row's place among the groups of the columns `by`, and their names."""
        if not self.group_columns:
            return None
        if self.snapshot.target.name in self.group_columns:
            raise OptionError("by", "{option} needs a column that every row has, and not the labels themselves.")
        (codes, names), *others = (_groups_in(self.snapshot.table, name) for name in self.group_columns)
        for other_codes, other_names in others:
            pairs, codes = np.unique(codes * len(other_names) + other_codes, return_inverse=True)
            names = [f"{names[pair // len(other_names)]} / {other_names[pair % len(other_names)]}" for pair in pairs]
        if len(names) > MOST_GROUPS:
            template = "{name!r} has {count:,} different values, and {option} takes at most {most}."
            raise OptionError("by", template, name=",".join(self.group_columns), count=len(names), most=MOST_GROUPS)
        return codes, names


def _groups_in(table: Table, name: str) -> tuple[Array, list[str]]:
    """Number a column's values, and name them. A date's group is its month."""
    column, parsed = read_column(table.frame[name], table.options)
    if column.kind == "date":
        months = pd.to_datetime(np.floor(column.numbers(parsed)), unit="D").to_numpy().astype("datetime64[M]")
        codes, found = pd.factorize(months, sort=True)
        names = np.datetime_as_string(found, "M").tolist()
    else:
        codes, spellings = categories(parsed, column.key) if isinstance(column, Category) else categories(parsed)
        names = [seen[0] for seen in spellings.values()]
        if column.kind == "number":
            order = np.argsort(np.array(names, dtype=float))
            codes = np.r_[np.argsort(order), -1][codes]
            names = [names[place] for place in order]
    return (np.where(codes < 0, len(names), codes), [*names, NO_GROUP]) if (codes < 0).any() else (codes, names)


def _not_random(snapshot: Snapshot) -> NotRandomError:
    if count := len(snapshot.sample_waiting):
        template = (
            "the random sample has {count:#row} still to label. Label those, or give them up with {cancel_sample_call}."
        )
        return NotRandomError(template, count=count)
    how = "from {sample_call}" if snapshot.setup.aim_name else "with {count=}, or from {sample_call}"
    return NotRandomError(
        "rankone did not draw the labelled rows at random, so they may not be typical of the table. Label a sample "
        + how
        + ". If you drew every one of them at random yourself, give {all_random=}."
    )
