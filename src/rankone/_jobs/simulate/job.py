"""The call `simulate`, and the command's work."""

import warnings
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from rankone._core import progress
from rankone._core.inputs import require_count
from rankone._core.messages import InputError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import check_report_output, checked_output
from rankone._core.registry import Registry
from rankone._jobs.simulate.answer_key import AnswerKey, unannounced
from rankone._jobs.simulate.replay import Replay
from rankone._jobs.simulate.result import Curve, Run, Simulation
from rankone._tables.read import path_of

# By the keyword that asks for each aim.
REPLAYS: Registry[type[Replay]] = Registry(
    {
        "learn": "learn.LearnReplay",
        "find": "find.FindReplay",
        "maximize": "optimise.OptimiseReplay",
        "minimize": "optimise.OptimiseReplay",
        "goals": "optimise.GoalsReplay",
        "count": "count.CountReplay",
    },
    "rankone._jobs.simulate",
)


def simulate(
    table: Any,
    target: str | None = None,
    *,
    seeds: int = 5,
    batch: int | None = None,
    budget: int | None = None,
    start: ArrayLike = (),
    random_state: int | None = None,
    **aim: Any,
) -> Simulation:
    """Replay a labelled table as if its labels were unknown, and set the picks beside random order.

    Each run labels a shuffled copy in memory, and learns a label only by asking for its row. No file is changed.
    Rows with no label are left out.

    Parameters
    ----------
    table : a path, or a pandas or Polars frame
    target : the column of labels
    seeds : how many runs to make
    batch : how many rows are picked at a time. By default a hundredth of the budget for `find`, a tenth for
        `maximize` and `minimize`, and otherwise a twentieth.
    budget : the most labels in a run. By default a search has no limit. `maximize` and `minimize` have 50 and the
        other aims 200, or half of the rows on offer if that is fewer.
    start : the positions of rows whose labels every run knows at the outset. They count towards the budget.
    random_state : the first run's seed, by default 0. The others count up from it.
    **aim : as for `Campaign`: `find`, `maximize`, `minimize`, `goals` or `count`, or none; and its options

    Examples
    --------
    >>> from rankone import datasets, simulate
    >>> papers, included = datasets.make_papers(200, 20, random_state=0)
    >>> result = simulate(papers.assign(included=included), "included", find="yes", seeds=2, batch=10)
    >>> result.wss_95 > 0.5
    True
    """
    return _simulated(table, target, aim, seeds, batch, budget, start, random_state, are_numbers=False)


def simulate_file(
    path: Path,
    target: str | None,
    *,
    seeds: int,
    batch: int | None,
    budget: int | None,
    start: list[int],
    random_state: int,
    report: Path | None,
    force: bool,
    **aim: Any,
) -> Simulation:
    """Replay a file, and write any report. The rows to `start` from have a spreadsheet's numbers."""
    report = checked_output(report, path, aim.get("labels"))
    check_report_output(report, force=force)
    result = _simulated(path, target, aim, seeds, batch, budget, start, random_state, are_numbers=True)
    if report is not None:
        result.to_html(report, force=force)
    return result


def _simulated(
    table: Any,
    target: str | None,
    aim: dict[str, Any],
    seeds: int,
    batch: int | None,
    budget: int | None,
    start: ArrayLike,
    random_state: int | None,
    *,
    are_numbers: bool,
) -> Simulation:
    require_count("seeds", seeds, minimum=1)
    first_seed = require_count("random_state", random_state or 0, minimum=0)
    batch = None if batch is None else require_count("batch", batch, minimum=1)
    budget = None if budget is None else require_count("budget", budget, minimum=1)
    notes = Notes()
    path = path_of(table)
    with naming(path):
        key = AnswerKey.read(table, target, aim, notes)
        setup = key.snapshot.setup
        name = setup.aim_name or "learn"
        if name not in REPLAYS:
            raise InputError("{aim:options} cannot be replayed.", aim=setup.aim)
        replay = REPLAYS[name](key, key.rows_at(start, are_numbers=are_numbers), batch, budget)
        notes.add(replay.notes())
        with progress.stage("Replaying"):
            runs = [_quiet_run(replay, (first_seed + turn) % 2**32, 1 / seeds) for turn in range(seeds)]
    curve = Curve.of(replay.checkpoints, runs)
    return Simulation(
        target=key.target.name,
        aim=setup.aim_name,
        rows=replay.n_rows,
        unlabelled_rows=len(key.target.labelled) - replay.n_rows,
        batch=replay.batch,
        budget=replay.budget,
        curve=curve,
        runs=runs,
        source=path.name if path else "A frame",
        unit=key.target.unit,
        notes=list(notes),
        row_offset=key.snapshot.table.row_offset,
        **replay.figures(curve, runs),
    )


def _quiet_run(replay: Replay, seed: int, share: float) -> Run:
    """Make one run, which is this share of the work. Its own notes would be about a shuffled copy, so none is told."""
    with progress.part(share), unannounced(), warnings.catch_warnings(action="ignore", category=UserWarning):
        advance = progress.listener()
        with progress.listening(lambda share: None):
            return replay.run(seed, advance)
