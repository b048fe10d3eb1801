"""A prediction for every row of a table, which never saw that row's own label.

Some quick models each score the rows: every guess as it is, ridge regression on the plain columns, and kernel least
squares on each block. A labelled row gets its leave-one-out scores. They are blended in the shares that suit those
held-out scores, and none can count against itself, so a useless one costs next to nothing.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax

from rankone._core.matrix.threads import blocks, own_threads, parallel_map
from rankone._core.types import Array, Stored
from rankone._evaluation.study.dataset import Features
from rankone._models.vectors.kernel import BlockKernel, Part, Rows, parts_of

FEWEST_LABELS = 10
MOST_LABELS = 1500
# With more pairs of a row and a label than this, the plain columns get only their linear model.
MOST_PAIRS = 30_000_000
# The noises to try, for a kernel whose diagonal is about 1.
NOISES = np.geomspace(0.01, 100, 9)
# The usual size of the factor that makes logits of scores.
USUAL_FACTOR = 8.0
BLOCK_CELLS = 2_000_000


class Predictions(NamedTuple):
    """Each row's chances of the classes, or its amount, as (rows, outputs).

    Fitting the blend made their misses look smaller than they are, by about the factor `optimism` in variance.
    """

    values: Array
    optimism: float = 1.0


def predictions(
    features: Features | None, guesses: Sequence[Array], labelled: Array, targets: Array, *, are_classes: bool
) -> Predictions:
    """Predict the (rows, outputs) `targets`, which count only at the positions `labelled`. Each guess is like them."""
    known = targets[labelled].astype(np.float64)
    members = _members(features, guesses, labelled, known)
    return _blended(members, labelled, known, len(targets), _class_blend if are_classes else _amount_blend)


def label_predictions(
    features: Features | None, guesses: Sequence[Array], labelled: Array, targets: Array
) -> Predictions:
    """Do the same for several labels a row, each of which is blended on its own. An unknown one is NaN."""
    known = targets[labelled].astype(np.float64)
    is_known = ~np.isnan(known)
    usual = np.nansum(known, axis=0) / is_known.sum(axis=0).clip(1)
    members = _members(features, guesses, labelled, np.where(is_known, known, usual))
    chances = np.zeros(targets.shape, np.float32)
    optimism = 1.0
    for place in np.flatnonzero(is_known.any(axis=0)):
        has = known[is_known[:, place], place]
        both_ways = [np.outer(member[:, place], [-1, 1]) for member in members]
        found = _blended(both_ways, labelled[is_known[:, place]], np.c_[1 - has, has], len(targets), _class_blend)
        chances[:, place] = found.values[:, 1]
        optimism = max(optimism, found.optimism)
    return Predictions(chances, optimism)


def _can_be_learned(known: Array) -> bool:
    return len(known) >= FEWEST_LABELS and bool(known.var(axis=0).any())


def _members(features: Features | None, guesses: Sequence[Array], labelled: Array, known: Array) -> list[Array]:
    """Score every row by each guess, and by each model of the features. `known` has the labelled rows' targets."""
    if not _can_be_learned(known):
        return []
    places = np.sort(np.random.default_rng(0).permutation(len(labelled))[:MOST_LABELS])
    with own_threads():
        return [
            *guesses,
            *(_scores(features, labelled[places], known[places] - known.mean(axis=0)) if features else ()),
        ]


def _blended(
    members: list[Array], labelled: Array, known: Array, n_rows: int, fit: Callable[[Array, Array], tuple[Array, Array]]
) -> Predictions:
    if not members or not _can_be_learned(known):
        return Predictions(np.broadcast_to(known.mean(axis=0), (n_rows, known.shape[1])))
    held_out = np.array([member[labelled] for member in members], dtype=np.float64)
    centres = held_out.mean(axis=1)
    held_out -= centres[:, None]
    shares, offsets = fit(held_out, known)
    blend = np.tile(offsets - shares @ centres, (n_rows, 1))
    for share, member in zip(shares, members, strict=True):
        blend += share * member
    n_fitted = min(int(np.count_nonzero(shares)) + 1, len(labelled) / 4)
    values = softmax(blend, axis=1) if fit is _class_blend else blend
    return Predictions(values, len(labelled) / (len(labelled) - n_fitted))


def _scores(features: Features, trained: Array, targets: Array) -> Iterator[Array]:
    """Score every row by each model of the features."""
    X = features.X
    kinds = [(block.kind, block.width) for block in features.encoding.blocks if block.width]
    parts = parts_of(kinds, X[:: X.shape[0] // 2000 + 1])
    ends = np.cumsum([0, *(part.width for part in parts)])
    for part, start, stop in zip(parts, ends, ends[1:], strict=False):
        block = features.plain if part.kind == "plain" and start == 0 else X[:, start:stop]
        if part.kind == "plain":
            yield _linear_scores(Rows.of(block, [part], X.dtype).blocks[0], trained, targets)
        if part.kind != "plain" or X.shape[0] * len(trained) <= MOST_PAIRS:
            yield _kernel_scores(block, part, trained, targets)


def _linear_scores(X: Array, trained: Array, targets: Array) -> Array:
    centre = X[trained].mean(axis=0)
    rows = (X[trained] - centre).astype(np.float64)
    # A penalty suits standardised numbers and categories alike.
    scale = np.sqrt(np.square(rows).sum() / len(rows)) or 1.0
    axes, sizes, _ = np.linalg.svd(rows / scale, full_matrices=False)
    beta, held_out = _least_squares(axes, sizes**2, targets)
    weights = rows.T @ beta / scale**2
    scores = (X @ weights.astype(X.dtype) - centre @ weights).astype(np.float32)
    scores[trained] = held_out
    return scores


def _kernel_scores(X: Stored, part: Part, trained: Array, targets: Array) -> Array:
    kernel = BlockKernel([part], [1.0], constant=0.0)
    training = Rows.of(X[trained], [part], np.float32)
    sizes, axes = np.linalg.eigh(kernel(training, training).astype(np.float64))
    beta, held_out = _least_squares(axes, sizes.clip(0), targets)

    def scored(block: slice) -> Array:
        return kernel(Rows.of(X[block], [part], np.float32), training) @ beta.astype(np.float32)

    scores = np.concatenate(parallel_map(scored, blocks(X.shape[0], BLOCK_CELLS // len(trained))))
    scores[trained] = held_out
    return scores


def _least_squares(axes: Array, sizes: Array, targets: Array) -> tuple[Array, Array]:
    """Fit a Gram matrix with these eigenvectors and eigenvalues, at the noise that leave-one-out prefers.

    Return the rows' weights, and their held-out scores.
    """
    along = axes.T @ targets
    fits = []
    for noise in NOISES:
        kept = sizes / (sizes + noise)
        residuals = targets - axes @ (kept[:, None] * along)
        misses = residuals / (1 - np.square(axes) @ kept)[:, None]
        fits.append((np.square(misses).sum(), residuals / noise, targets - misses))
    _, beta, held_out = min(fits, key=lambda fit: float(fit[0]))
    return beta, held_out


def _amount_blend(members: Array, amounts: Array) -> tuple[Array, Array]:
    """Give the shares of the centred members, and the offset, that miss the amounts least."""
    mean = amounts.mean(axis=0)
    columns = members[:, :, 0].T
    scales = np.linalg.norm(columns, axis=0).clip(1e-300)
    return nnls(columns / scales, (amounts - mean)[:, 0])[0] / scales, mean


def _class_blend(members: Array, one_hot: Array) -> tuple[Array, Array]:
    """Give the factors of the centred members, and an offset for each class, that make the best logits."""
    n_members = len(members)
    usual_offsets = np.log(one_hot.sum(axis=0) + 0.5)

    def loss_and_gradient(values: Array) -> tuple[float, Array]:
        factors, shifts = np.split(values, [n_members])
        logs = log_softmax(np.tensordot(factors, members, 1) + usual_offsets + shifts, axis=1)
        excess = np.exp(logs) - one_hot
        gradient = np.r_[np.tensordot(members, excess, 2), excess.sum(axis=0)]
        return values @ values / USUAL_FACTOR**2 / 2 - np.vdot(logs, one_hot), gradient + values / USUAL_FACTOR**2

    limits = [(0, None)] * n_members + [(None, None)] * one_hot.shape[1]
    best = minimize(loss_and_gradient, np.zeros(len(limits)), jac=True, bounds=limits, options={"ftol": 1e-7}).x
    return best[:n_members], usual_offsets + best[n_members:]
