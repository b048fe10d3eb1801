"""Choose a batch of runs. Each pick is taken to come out as expected, so that the next one differs from it."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from rankone._core.matrix.threads import blocks, parallel_map
from rankone._core.types import Array
from rankone._features.space.space import Space
from rankone._picking.runs.outlook import Outlook

# Until the results are enough, each run is the most novel of so many at random. More would give only corners.
SPREAD_ROWS = 60
SPREAD_RUNS = 12
INWARD_PULL = 0.3
SHORTLIST = 500
BLOCK_ROWS = 200
# A space is searched from so many random runs, and so many near the best so far.
FAR_RUNS = 900
NEAR_RUNS = 300
# The most promising few are then varied, by these shares of each range in turn.
STEPS = (0.2, 0.08, 0.03, 0.01)
LEADERS = 6
VARIATIONS = 100


def from_table(
    outlook: Outlook, runs: Array, costs: Array, count: int, random: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """Choose among some runs. Give the place and the score of each pick."""
    traded = [goal for goal in outlook.evidence.goals if goal.kind != "limit"]
    is_one_way = len(traded) == 1 and traded[0].kind != "hit" and not traded[0].is_known
    score = Outlook.optimism if is_one_way else Outlook.promise
    left = random.permutation(len(runs))
    if outlook.is_informed and len(left) > SHORTLIST + count:
        parts = [runs[left[block]] for block in blocks(len(left), BLOCK_ROWS)]
        scores = np.concatenate(parallel_map(partial(score, outlook), parts))
        left = left[np.argsort(-scores / costs[left], kind="stable")[: SHORTLIST + count]]
    is_allowed = outlook.keeps_known_limits(runs)
    for _ in range(min(count, len(left))):
        tried = left[is_allowed[left]] if is_allowed[left].any() else left
        if not outlook.is_informed:
            tried = random.permutation(tried)[:SPREAD_ROWS]
        scores = (score if outlook.is_informed else Outlook.novelty)(outlook, runs[tried]) / costs[tried]
        best = int(tried[scores.argmax()])
        yield best, float(scores.max()) if outlook.is_informed else np.nan
        outlook = outlook.expecting(runs[[best]])
        left = left[left != best]


def from_space(
    outlook: Outlook, space: Space, count: int, random: np.random.Generator, skipped: Array
) -> Iterator[tuple[Array, float]]:
    """Make up runs. None is a repeat or was `skipped`, so a space can be used up. Give each with its score."""
    evidence = outlook.evidence
    taken = {run.tobytes() for run in np.vstack([evidence.runs, outlook.reached, skipped]) + 0.0}

    def untried(runs: Array) -> Array:
        return runs[[run.tobytes() not in taken for run in runs]].reshape(-1, runs.shape[1])

    runs = untried(starting_runs(outlook, space, random))
    for _ in range(count):
        if not len(runs := untried(runs)) and not len(runs := untried(space.sample(20 * FAR_RUNS, random))):
            return
        if outlook.is_informed:
            runs, scores = climbed(outlook.promise, runs, space, random, untried)
            best, score = runs[scores.argmax()], float(scores.max())
        else:
            tried = runs[random.permutation(len(runs))[:SPREAD_RUNS]]
            best, score = tried[outlook.novelty(tried).argmax()], np.nan
        yield best, score
        taken.add(best.tobytes())
        outlook = outlook.expecting(best[np.newaxis])


def starting_runs(outlook: Outlook, space: Space, random: np.random.Generator) -> Array:
    """Draw runs from all over a space, and some near the runs that are best in any goal."""
    runs = space.sample(FAR_RUNS, random)
    if not outlook.is_informed:
        # Runs at the edges say little of the rest, and later picks go there readily enough.
        inner = space.drawn_inwards(runs, INWARD_PULL, random)
        return inner if len(inner) >= 10 * SPREAD_RUNS else runs
    beliefs = outlook.beliefs(outlook.reached)
    best = np.concatenate([np.argsort(-belief.merits())[:LEADERS] for belief in beliefs if belief.is_traded])
    near = outlook.reached[random.choice(best, NEAR_RUNS)]
    return np.vstack([runs, space.varied(near, random.choice(STEPS[:3], (NEAR_RUNS, 1)), random)])


def climbed(
    score: Callable[[Array], Array],
    runs: Array,
    space: Space,
    random: np.random.Generator,
    allowed: Callable[[Array], Array] = np.asarray,
) -> tuple[Array, Array]:
    """Keep the runs that score best, and add better ones near those. Also give their scores."""
    scores = score(runs)
    kept = np.argsort(-scores)[:SHORTLIST]
    runs = runs[kept]
    scores = scores[kept]
    for step in STEPS:
        leaders = runs[random.choice(np.argsort(-scores)[:LEADERS], VARIATIONS)]
        if len(varied := allowed(space.varied(leaders, step, random))):
            runs = np.vstack([runs, varied])
            scores = np.r_[scores, score(varied)]
    return runs, scores
