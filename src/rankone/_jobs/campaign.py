"""Label a table: ask which rows, and tell their labels."""

import uuid
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rankone._aims.estimates import Estimates
from rankone._aims.status import Status
from rankone._core.inputs import require_count
from rankone._core.messages import InputError, Note, counted, naming
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._jobs import review
from rankone._jobs.estimate import asked_of, estimate_snapshot
from rankone._jobs.fit_labels import LabelsFit
from rankone._jobs.fit_result import FitResult
from rankone._jobs.read import typed_frame
from rankone._jobs.team.offering import as_picks, offer, offer_new, offer_sample
from rankone._jobs.team.project import Project
from rankone._jobs.team.told import answers_in
from rankone._labelling.concerns import concerns, losses
from rankone._labelling.leases import Seat, person_named
from rankone._labelling.rules import Answer, completed
from rankone._labelling.snapshot import Snapshot
from rankone._picking.learner import checked_rows
from rankone._picking.picks import Picks
from rankone._picking.strategies.standard import Strategy
from rankone._targets.outcomes import Outcomes


class AnswersDisputed(Note):
    rows: list[int]
    template = (
        "Someone else's label stands for {rows:rows}, and yours is kept for review: see `conflicts()`. "
        "To replace theirs, tell it with `overrule=True`."
    )


class Campaign:
    """The labelling of one table. Rows are positions from 0, and it picks what `rankone next` picks.

    Given a path, it writes each label, skip and random draw to the file at once, and saves the aim, the classes and the
    choices of columns for everyone who opens that target later. A frame is never changed. Several people may label one
    file, by any means. If the file is sorted or added to meanwhile, the campaign's rows keep their first positions.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame. For a folder of images, it makes the table `images.csv` there.
    target : the column of labels, which may be new. An empty cell means no label.
    model : the family that picks, as for `fit`. It is "auto" unless another one's options are given, such as `C`.
    find : a class. Pick the rows likeliest to be it, and then check the rest at random.
    recall : with `find`, the share of that class's rows which must be found before you can stop. By default, 0.95.
    query : with `find`, words that describe what is sought
    maximize, minimize : pick the rows that promise the highest or the lowest amount, and not those that teach most
    goals : for several results, a dict of each one's wish: "max", "min", a value to hit, or a limit such as "<=3" or
        `(6, 8)`. It takes the place of `target`.
    space : a TOML file, or a dict with `(low, high)` or a list of levels for each factor. `ask` then adds new runs to
        the table, which may be None, or a file that does not exist yet.
    bounds : a dict with the `(low, high)` that a result cannot leave
    descriptors : files or frames, each with a category's levels in its first column, and numbers that describe them
    count : draw at random, for `estimate`: more often where the model is unsure, and in the small groups `by`
    by, width : with `count`, a column of groups to compare; and the intervals' length at which `ask` gives no more rows
    guess : one column or several, with other models' guesses. Every aim trusts them as far as the labels bear them out.
    hide : other columns that whoever labels a random row must not see, as they do not see a guess
    kind : "classes", "amounts" or "multilabel", if the labels so far leave that open
    classes : the only labels allowed, as a list, or a dict of their descriptions. For text, the model starts from them.
    from_folders : for a folder of images, label each by the subfolder that it is in
    guide : a file of instructions for whoever labels, as text or Markdown
    double : the share of rows that a second person labels too, blind
    new_setup : forget the choices that are saved for this target, and keep its labels
    strategy : as for `ActiveLearner`
    id, cost : columns that name each row, and say what it costs to label
    annotator : the name under which the journal beside a file records the answers. By default, the user's.
    random_state : int, default 0
    **options : as for `fit`

    Attributes
    ----------
    notes : list of Note

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from rankone import Campaign
    >>> wine = load_wine(as_frame=True).frame
    >>> campaign = Campaign(wine.drop(columns="target"), "grape", kind="classes", random_state=0)
    >>> rows = campaign.ask(10)
    >>> campaign.tell(rows, wine["target"][rows])
    >>> campaign.status().labelled
    10
    """

    def __init__(
        self,
        table: Any,
        target: str | None = None,
        *,
        model: str | None = "auto",
        find: Any = None,
        recall: float | None = None,
        query: str | None = None,
        maximize: bool = False,
        minimize: bool = False,
        goals: Any = None,
        space: Any = None,
        bounds: Any = None,
        descriptors: Any = None,
        count: bool = False,
        by: str | None = None,
        width: float | None = None,
        guess: Any = None,
        classes: Any = None,
        guide: str | Path | None = None,
        double: float | None = None,
        from_folders: bool = False,
        new_setup: bool = False,
        strategy: str | Strategy = "auto",
        id: str | None = None,
        cost: str | None = None,
        annotator: str | None = None,
        random_state: int | None = None,
        **options: Any,
    ) -> None:
        aim = {
            "find": find,
            "recall": recall,
            "query": query,
            "maximize": maximize,
            "minimize": minimize,
            "count": count,
        }
        setup = {"classes": classes, "guide": guide, "double": double, "new_setup": new_setup, "id": id, "cost": cost}
        setup |= {"by": by, "width": width, "guess": guess}
        setup |= {"goals": goals, "space": space, "bounds": bounds, "descriptors": descriptors}
        picking = {"model": model, "strategy": strategy, "random_state": random_state, "from_folders": from_folders}
        self._project = Project(table, target, aim | setup | picking | options)
        self._store = self._project.store
        self._seat = Seat(person_named(annotator), f"campaign {uuid.uuid4().hex}")
        self._store.release_with(self, self._seat)
        self._as_opened = self._store.snapshot()
        self._model: tuple[Snapshot, TablePipeline | None] | None = None
        self._warned: set[str] = set()
        self.notes: list[Note] = self._project.notes

    def __repr__(self) -> str:
        progress = self._project.aim().progress
        lost = f", {counted(progress.missing, 'answer')} missing from the table" if progress.missing else ""
        counts = f"{progress.labelled:,} labelled, {progress.unlabelled:,} to choose from{lost}"
        return f"<Campaign for {self._as_opened.target.name!r}: {counts}>"

    @property
    def table(self) -> pd.DataFrame:
        """The rows as they now are, indexed by their positions. Use `.loc`, since a deleted row leaves a gap."""
        snapshot = self._store.snapshot()
        return typed_frame(snapshot.table).set_axis(self._project.first_positions(snapshot)).sort_index()

    @property
    def labels(self) -> Any:
        """The labels so far, as a series by their rows. Several goals give a frame. A failed run has NaN."""
        snapshot = self._store.snapshot()
        target = snapshot.target
        rows = self._project.first_positions(snapshot)[target.labelled]
        if isinstance(target, Outcomes) and len(target.columns) > 1:
            return pd.DataFrame(target.amounts[target.labelled], rows, target.columns).sort_index()
        return pd.Series(target.values, rows, name=target.name).sort_index()

    @property
    def model(self) -> TablePipeline | None:
        """The model of `fit()`, or None until the labels are enough for one. The names of `classes` of text are enough.

        Until a random sample is labelled, it is not scored, which saves time; and so it takes no `coverage`.
        Nor is it while each class has only one row, and it then has the default settings.
        """
        snapshot = self._store.snapshot()
        if self._model is None or not self._model[0].has_same_labels(snapshot):
            self._model = snapshot, self._project.model(snapshot)
        return self._model[1]

    def fit(self) -> FitResult | LabelsFit:
        """Do what `rankone.fit` does, on the labels so far. With a random sample, the result has a `pool_error`."""
        return self._project.fit(self._store.snapshot())

    def status(self) -> Status:
        """Say how far the labelling has got, and what can be said of the whole table, as `rankone status` does."""
        return self._project.status(self._store.snapshot())

    def estimate(self, *, guess: Any = None, by: str | None = None, **question: Any) -> Estimates:
        """Do what `rankone.estimate` does, with its keywords, on the labels so far."""
        latest = self._store.snapshot()
        snapshot = asked_of(latest, guess, by)
        features = None if guess else self._project.pool(latest).settled_features
        with naming(self._project.path):
            return estimate_snapshot(snapshot, features, Notes(concerns(latest)), **question)

    def picks(self, n: int = 10) -> Picks:
        """List the rows that `ask` would give, each with its score and the model's guess. None becomes pending.

        With a `space`, no run is added: these are the table's open rows that nobody has.
        """
        offers = offer(self._project, self._seat, require_count("n", n, minimum=0), leases=False)
        return as_picks(self._project, offers, self._seat.person)

    def ask(self, n: int = 10) -> Array:
        """Give the `n` rows to label next, best first. Until they are told, nobody else gets them, for half an hour.

        With a `space`, they are new runs, which are added to the `table`.
        """
        offering = offer_new if self._store.snapshot().setup.space else offer
        offers = offering(self._project, self._seat, require_count("n", n, minimum=0), leases=True)
        return self._positions_of([offer.row for offer in offers])

    def ask_random(self, n: int = 10) -> Array:
        """Give `n` rows to label for a random sample of the whole table, which measures the model's error on it."""
        offers = offer_sample(self._project, self._seat, require_count("n", n, minimum=0))
        return self._positions_of([offer.row for offer in offers])

    def cancel_sample(self) -> int:
        """Take the unlabelled end off the latest random draw. Return how many rows that frees."""
        with naming(self._project.path):
            return self._store.cancel_draw(self._seat).n_freed

    def cancel_batch(self, name: str | Path) -> int:
        """Free the rows of a batch from `rankone next --out` that will not come back. Return how many there were."""
        with naming(self._project.path):
            return review.free_batch(self._project, self._seat, name)

    def start_check(self) -> None:
        """Have a search check the unread rows at random now, without waiting for a long run of misses."""
        with naming(self._project.path):
            self._project.start_check(self._seat)

    def tell(self, rows: ArrayLike, labels: ArrayLike, *, overrule: bool = False) -> None:
        """Record a label for each row. If one is refused, none is recorded.

        With `kind="multilabel"`, each is a list of labels, which may be empty, or a cell such as "a;b" or "(none)".
        With several `goals`, they are a frame or a list of dicts, and a result that is left out or NaN stays as it is.
        A run that gave no result is "failed".
        It replaces your own answer, or a label that the table had when you opened it. Someone else's answer stands, and
        yours is kept among the `conflicts`, unless you `overrule` it. That also settles any disagreement on the row.
        """
        ids = self._ids_of(rows)
        snapshot = self._store.latest
        given = answers_in(labels, np.ravel(rows).tolist(), snapshot)
        if len(given) != len(ids):
            raise InputError("tell needs one label for each of {n:#row}; got {count}.", n=len(ids), count=len(given))
        with naming(self._project.path):
            known = snapshot.seen_by(self._seat.person)
            answers = [
                # To the store, None is a skip.
                completed(
                    known,
                    Answer(row, np.nan if label is None else label, self._label_seen(snapshot, row, overrule=overrule)),
                )
                for row, label in zip(ids, given, strict=True)
            ]
            slips = self._store.speller(snapshot).likely_slips(answer.label for answer in answers)
            receipt = self._store.answer(self._seat, answers, settles=overrule, may_be_new=not snapshot.setup.classes)
        self._warn(receipt.disputed, slips)

    def skip(self, rows: ArrayLike) -> None:
        """Never ask for these rows again, as when they cannot be labelled."""
        with naming(self._project.path):
            self._store.skip(self._seat, self._ids_of(rows))
        self._warn([])

    def undo(self) -> Array:
        """Take back your last step, even one from another day, and return its rows; none if there is no step.

        What someone else has answered or settled on those rows stays.
        """
        with naming(self._project.path):
            undone = self._store.undo(self._seat)
        return self._positions_of(list(dict.fromkeys(entry.row for entry in undone.entries)) if undone else [])

    def conflicts(self) -> review.Conflicts:
        """List the rows on which people disagree, and the answers that are not in the table."""
        return review.conflicts_of(self._project, self._seat.person)

    def restore(self, rows: ArrayLike | None = None, *, likely: bool = False) -> Array:
        """Put back the answers that the table has lost, on all rows or these. Return the rows that got one.

        An answer whose row is gone goes to its likely row only if you name that row, or set `likely`.
        """
        with naming(self._project.path):
            ids = None if rows is None else self._ids_of(rows)
            return self._positions_of(review.restore(self._project, self._seat, ids, likely=likely))

    def dismiss(self, rows: ArrayLike | None = None) -> int:
        """Give up the answers that are not in the table, on all rows or these. Return how many there were."""
        with naming(self._project.path):
            return review.dismiss(self._project, self._seat, None if rows is None else self._ids_of(rows))

    def _ids_of(self, rows: ArrayLike) -> list[int]:
        # Rows get their lasting ids when the journal reaches the disk.
        if not self._store.is_lasting:
            self._store.begin()
        self._store.snapshot()
        order = self._store.first_order
        positions = checked_rows(rows, len(order))
        if gone := [position for position in positions if order[position] < 0]:
            raise InputError("The table has lost {rows:rows}.", rows=gone)
        ids: list[int] = order[positions].tolist()
        return ids

    def _positions_of(self, ids: list[int]) -> Array:
        positions = self._project.first_positions_of(np.array(ids, dtype=np.intp))
        return positions[positions >= 0]

    def _label_seen(self, snapshot: Snapshot, row: int, *, overrule: bool) -> str | None:
        """Give the label that the caller is taken to know of, and so may replace."""
        state = snapshot.state(row)
        if overrule:
            return state.label
        return self._as_opened.state(row).label if state.answer is None else None

    def _warn(self, disputed: list[int], slips: Sequence[Note] = ()) -> None:
        notes: list[Note] = [AnswersDisputed(self._positions_of(disputed).tolist())] if disputed else []
        notes += filter(None, [self._store.trouble])
        new_losses = [note for note in losses(self._store.latest) if str(note) not in self._warned]
        self._warned.update(map(str, new_losses))
        for note in [*slips, *notes, *new_losses]:
            warnings.warn(note, stacklevel=3)
