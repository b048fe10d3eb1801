"""Estimate a whole table's shares, means and regressions from a random sample of labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from rankone._aims.estimates import Estimates
from rankone._aims.estimating import Question, check_width, estimates_of
from rankone._aims.surveying import Surveyed
from rankone._core import progress
from rankone._core.messages import naming
from rankone._core.notes import Notes
from rankone._core.outputs import Place, check_report_output, checked_output
from rankone._evaluation.study.dataset import Features, encode_features
from rankone._features.columns.choose import NoColumnsError
from rankone._jobs.team.project import sorted_options
from rankone._labelling.concerns import concerns
from rankone._labelling.setup import Setup, checked_width
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.store import Store
from rankone._tables.notes import NewTarget
from rankone._tables.read import path_of
from rankone._tables.table import find_columns, split_names


def estimate(
    table: Any,
    target: str | None = None,
    *,
    guess: str | Sequence[str] | None = None,
    by: str | None = None,
    predictors: str | Sequence[str] | None = None,
    outcome: str | None = None,
    all_random: bool = False,
    group: str | None = None,
    population: bool = False,
    width: float | None = None,
    positive: Any = None,
    report: Place | None = None,
    force: bool = False,
    **options: Any,
) -> Estimates:
    """Estimate each class's share of a table, or an amount's mean, from a random sample of labels. It changes no file.

    Guesses and the other columns narrow the intervals, which hold however wrong those are.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame
    target : the column of people's labels. An empty cell means no label.
    guess : one column or several, with any model's class, probability, score or amount for each row
        "p=spam" says which class the number in the column p is for.
    by : a column, or "a,b" for two. The figures are also given for each value, or each month of a date.
    predictors : columns on which the labels are regressed; or with an `outcome`, beside which they explain that
    outcome : a column that is regressed on the labels
    all_random : vouch that every labelled row was drawn at random, with equal chances, though not by rankone
    group : a column. Rows that share a value in it, such as one author's, are not independent.
    population : speak of whatever the table's rows were drawn from, and not of these very rows
    width : say how many more labels would make every interval this narrow, from end to end
    positive : of two classes, the one that the groups' tables and the odds are for. By default, the second.
    report, force : a path for the HTML report, and whether it may replace a file that is not one
    **options : as for `fit`, on how to read the table and which columns to use

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from rankone import estimate
    >>> random = np.random.default_rng(0)
    >>> truth = pd.Series(random.choice(["rude", "polite"], 2000))
    >>> llm = truth.mask(random.random(2000) < 0.3, "polite")
    >>> table = pd.DataFrame({"llm": llm, "human": truth.sample(200, random_state=0)})
    >>> found = estimate(table, "human", guess="llm", all_random=True)
    >>> round(found.overall["polite"].estimate, 1), round(found.guesses["llm"]["bias"]["polite"].estimate, 1)
    (0.5, 0.1)
    """
    path = path_of(table)
    setup, given = sorted_options(options | {"guess": guess, "by": by})
    out = checked_output(report, path, given.reading.labels)
    check_report_output(out, force=force)
    said = Notes()
    said.untold = (NewTarget,)
    with naming(path), progress.stage("Reading the table"):
        snapshot = Store(
            table, target, given.reading, setup, given.settings.or_auto(), said, reads_only=True
        ).snapshot()
    notes = Notes(note for note in said if not isinstance(note, NewTarget))
    notes.add(snapshot.table.notes + snapshot.target.notes + concerns(snapshot))
    asked: dict[str, Any] = {"predictors": predictors, "outcome": outcome, "group": group, "population": population}
    asked |= {"width": width, "positive": positive}
    with naming(path):
        found = estimate_snapshot(snapshot, None, notes, all_random=all_random, **asked)
    if out is not None:
        found.to_html(out, force=force)
    return found


def estimate_snapshot(
    snapshot: Snapshot,
    features: Features | None,
    notes: Notes,
    *,
    predictors: Any = None,
    outcome: Any = None,
    group: Any = None,
    population: Any = False,
    width: Any = None,
    positive: Any = None,
    all_random: bool = False,
) -> Estimates:
    """Do the same for a table at one moment. Its `features` are encoded here, unless they are given."""
    table = snapshot.table
    names = split_names(table.places, predictors)
    width = snapshot.setup.keywords.get("width") if width is None else checked_width(width)
    check_width(snapshot, width)
    # Labels that are refused are refused before any slow work.
    Surveyed(snapshot, None, all_random).survey()
    with progress.stage("Estimating"):
        surveyed = Surveyed(snapshot, features or _features(snapshot), all_random)
        found = estimates_of(surveyed, Question(names, outcome, group, bool(population), width, positive))
    notes.add([*([] if all_random else snapshot.counts.notes), *found.notes])
    return replace(found, notes=list(notes))


def _features(snapshot: Snapshot) -> Features | None:
    if snapshot.target.labelled.all():
        return None
    reserved = [
        snapshot.target.name,
        snapshot.id_column,
        *find_columns(snapshot.table.places, snapshot.setup.subset(("cost",)).values()),
    ]
    try:
        return encode_features(snapshot.table, snapshot.column_choices, reserved)
    except NoColumnsError:
        return None


def asked_of(snapshot: Snapshot, guess: Any, by: str | None) -> Snapshot:
    """Give a snapshot whose setup has any other guesses or groups."""
    given = Setup.taken_from({"guess": guess, "by": by})
    return replace(snapshot, setup=Setup({**snapshot.setup.keywords, **given.keywords})) if given.keywords else snapshot
