"""Slow, obvious versions of the fast paths. They share no code with the library."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

LONG = np.longdouble


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    params: dict


def random_case(seed, *, max_rows=40, offsets=True):
    """Tall, square or wide; mixed units, outliers, and rare, repeated and constant columns."""
    rng = np.random.default_rng(seed)
    n_classes = int(rng.choice([2, 2, 3, 4]))
    n_rows = int(rng.integers(2 * n_classes + 2, max_rows))
    width = int(rng.choice([1, 2, 4, 7, n_rows + 9], p=[0.2, 0.25, 0.25, 0.2, 0.1]))
    X = rng.standard_t(rng.choice([2, 30]), size=(n_rows, width))
    logits = X @ rng.normal(size=(width, n_classes)) * rng.choice([0.3, 3])
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    y[: 2 * n_classes] = np.arange(2 * n_classes) % n_classes
    if width > 2:
        X[:, 0] = [X[:, 0], X[:, 1], np.ones(n_rows), rng.random(n_rows) < 0.08][rng.integers(4)]
    params = {"C": 10 ** rng.uniform(-3, 3)}
    params |= [{}, {}, {}, {"fit_intercept": False}, {"penalize_intercept": True}][rng.integers(5)]
    X *= 10 ** rng.uniform(-2, 2, width) if rng.random() < 0.5 else 1
    if offsets and len(params) == 1 and rng.random() < 0.3:
        X += 10 ** rng.uniform(0, 5, width)
    weights = rng.integers(1, 5, n_rows).astype(float) if rng.random() < 0.4 else np.ones(n_rows)
    return Case(X, y, weights, params)


class SlowLogistic:
    """Damped Newton on one weight vector for each class, with its sums in extended precision."""

    def __init__(self, X, y, weights=None, C=1.0, fit_intercept=True, penalize_intercept=False):
        self.classes, self.y = np.unique(y, return_inverse=True)
        self.free = fit_intercept and not penalize_intercept
        self.centre = X.astype(LONG).mean(axis=0) * self.free
        self.constant = float(fit_intercept)
        self.A = self.design(X)
        self.costs = (np.ones(len(y)) if weights is None else weights) * (C if np.isfinite(C) else 1.0)
        self.penalty = np.r_[np.ones(X.shape[1]), not self.free] * np.isfinite(C)
        self.W = np.zeros((1 if len(self.classes) == 2 else len(self.classes), self.A.shape[1]), LONG)
        for _ in range(300):
            step, decrement = self.newton_step()
            length, before = 1.0, self.objective(self.W)
            while self.objective(self.W - length * step) > before * (1 + 1e-15) and length > 1e-12:
                length /= 2
            self.W = self.W - length * step
            if decrement < 1e-26 * before:
                break
        self.optimum = float(self.objective(self.W))

    def design(self, X):
        return np.column_stack([X.astype(LONG) - self.centre, np.full(len(X), self.constant)])

    def log_proba(self, W):
        logits = self.A @ W.T
        logits = np.column_stack([0 * logits, logits]) if len(W) == 1 else logits
        shifted = logits - logits.max(axis=1, keepdims=True)
        rivals = np.sort(np.exp(shifted), axis=1)[:, :-1].sum(axis=1, keepdims=True)
        return shifted - np.log1p(rivals)

    def objective(self, W):
        return -self.costs @ self.log_proba(W)[np.arange(len(self.y)), self.y] + (self.penalty * W**2).sum() / 2

    def objective_of(self, model):
        coef = model.coef_.astype(LONG)
        return float(self.objective(np.column_stack([coef, model.intercept_ + coef @ self.centre])))

    def newton_step(self):
        logs = self.log_proba(self.W)
        own = np.eye(len(self.classes), dtype=bool)[self.y]
        used = range(len(self.classes))[-len(self.W) :]
        gradient = (self.costs * np.where(own, np.expm1(logs), np.exp(logs)).T)[used] @ self.A
        gradient = (gradient + self.penalty * self.W).ravel()
        A, P, rest = self.A.astype(float), np.exp(logs).astype(float), -np.expm1(logs).astype(float)
        H = np.block(
            [[(A.T * self.costs * P[:, k] * (rest[:, k] if k == j else -P[:, j])) @ A for j in used] for k in used]
        ) + np.diag(np.tile(self.penalty, len(used)))
        units = np.sqrt(np.maximum(np.diag(H), 1e-200))
        step = np.linalg.lstsq(H / units / units[:, None], (gradient / units).astype(float), rcond=1e-14)[0] / units
        return step.reshape(self.W.shape), float(step @ gradient)

    def decision(self, X):
        logits = self.design(X) @ self.W.T
        return (logits[:, 0] if len(self.W) == 1 else logits - logits.mean(axis=1, keepdims=True)).astype(float)


def refit_decisions(X, y, weights=None, *, rows=None, groups=None, **params):
    """Leave-one-out by its definition."""
    groups = np.arange(len(y)) if groups is None else groups
    weights = np.ones(len(y)) if weights is None else weights
    decisions = []
    for row in range(len(y)) if rows is None else rows:
        kept = groups != groups[row]
        decisions.append(SlowLogistic(X[kept], y[kept], weights[kept], **params).decision(X[[row]])[0])
    return np.array(decisions)


def row_errors(decision, exact):
    return np.abs(decision - exact).reshape(len(exact), -1).max(axis=1)


def noisy_classes(n_rows, width, n_classes=2, *, seed=0, strength=2.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, width))
    logits = X @ rng.normal(size=(width, n_classes)) * strength / np.sqrt(width)
    return X, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def exact_ridge(features, y, weights, alpha, fit_intercept=True):
    """The normal equations, solved in rational arithmetic. Returns β, intercept first, as fractions."""
    A = np.array([[Fraction(v) for v in [float(fit_intercept), *row]] for row in features.tolist()])
    weighted = A.T * [Fraction(float(w)) for w in weights]
    ridge = np.diag([Fraction(not fit_intercept), *[Fraction(alpha)] * features.shape[1]])
    system = np.column_stack([weighted @ A + ridge, weighted @ [Fraction(float(v)) for v in y]])
    for k in range(len(system)):
        system[k] /= system[k, k]
        for other in set(range(len(system))) - {k}:
            system[other] -= system[other, k] * system[k]
    return system[:, -1]


def exact_ridge_refits(features, y, weights, alpha, fit_intercept=True, groups=None):
    groups = np.arange(len(y)) if groups is None else groups
    fits = {g: exact_ridge(features, y, weights * (groups != g), alpha, fit_intercept) for g in set(groups)}
    return np.array(
        [float(fits[g] @ [1, *map(Fraction, row)]) for g, row in zip(groups, features.tolist(), strict=True)]
    )


def long_solve(matrix, vectors):
    """matrix⁻¹·vectors and log det, by elimination in extended precision."""
    system, size, log_det = np.hstack([matrix, vectors]).astype(LONG), len(matrix), LONG(0)
    for k in range(size):
        log_det += np.log(system[k, k])
        system[k] /= system[k, k]
        system -= np.outer(system[:, k] * (np.arange(size) != k), system[k])
    return system[:, size:], log_det


class SlowGaussian:
    """The textbook formulas. `variances` fixes the target of shrinkage."""

    def __init__(self, X, y, weights, covariance="tied", shrinkage="auto", unbiased=False, priors=None, variances=None):
        self.used, self.tied, self.origin = np.ptp(X, axis=0) > 0, covariance == "tied", X[0]
        X, weights = (X.astype(LONG) - self.origin)[:, self.used], weights.astype(LONG)
        members = [y == label for label in np.unique(y)]
        counts = np.array([weights[own].sum() for own in members])
        self.priors = counts / counts.sum() if priors is None else np.array(priors)
        self.means = [X[own][0] + np.average(X[own] - X[own][0], 0, weights[own]) for own in members]
        self.variances = np.zeros(len(self.used), LONG)
        self.variances[self.used] = np.average((X - np.average(X, 0, weights)) ** 2, 0, weights)
        target = np.diag((self.variances if variances is None else variances)[self.used])
        scatters = [
            (X[own] - mean).T * weights[own] @ (X[own] - mean) for own, mean in zip(members, self.means, strict=True)
        ]
        divisors = counts - unbiased
        if self.tied:
            scatters, counts, divisors = ([sum(values)] * len(members) for values in (scatters, counts, divisors))
        self.covariances, self.shrinks = [], False
        for scatter, count, divisor in zip(scatters, counts, divisors, strict=True):
            sample = (np.diag(scatter.diagonal()) if covariance == "diag" else scatter) / (divisor or 1)
            units, imagined = np.sqrt(sample.diagonal()), 1 if covariance == "diag" else X.shape[1]
            regular = units.all() and np.linalg.eigvalsh((sample / units / units[:, None]).astype(float))[
                0
            ] > 1e-13 * len(units)
            amount = (0 if regular else imagined / (imagined + count)) if shrinkage == "auto" else shrinkage
            self.covariances.append((1 - amount) * sample + amount * target)
            self.shrinks |= amount > 0

    def decision(self, X):
        X, logits = (X.astype(LONG) - self.origin)[:, self.used], []
        for mean, covariance, prior in zip(self.means, self.covariances, self.priors, strict=True):
            solved, log_det = long_solve(covariance, (X - mean).T)
            logits.append(
                np.log(prior) - ((solved.T * (X - mean)).sum(1) + log_det + len(mean) * np.log(2 * np.pi)) / 2
            )
        logits = np.array(logits).T
        logits = logits - logits.mean(axis=1, keepdims=True) * self.tied
        return (logits[:, 1] - logits[:, 0] if len(self.means) == 2 else logits).astype(float)


def gaussian_refits(X, y, weights, groups=None, **params):
    groups, full = np.arange(len(y)) if groups is None else groups, SlowGaussian(X, y, weights, **params)
    params["variances"] = full.variances if full.shrinks else None
    fits = {g: SlowGaussian(X[groups != g], y[groups != g], weights[groups != g], **params) for g in set(groups)}
    return np.array([fits[g].decision(row[None])[0] for g, row in zip(groups, X, strict=True)])


def slow_gaussian_process(kernel, noise, X, y, weights, new):
    """Ordinary kriging: the means at `new`, their covariances over the noise, and the ridge objective."""
    system = np.pad(kernel(X, X) + np.diag(noise / weights), (0, 1), constant_values=1.0)
    system[-1, -1] = 0.0
    dual = np.linalg.solve(system, np.concatenate([y, np.zeros_like(y[:1])]))
    across = np.column_stack([kernel(new, X), np.ones(len(new))])
    covariances = (kernel(new, new) - across @ np.linalg.solve(system, across.T)) / noise
    return across @ dual, covariances, noise * np.vdot(dual[:-1], y)


def work_saved(is_sought):
    """WSS@95 of an order, by reading its rows one by one."""
    for n_read in range(len(is_sought) + 1):
        if 100 * sum(is_sought[:n_read]) >= 95 * sum(is_sought):
            return 0.95 - n_read / len(is_sought)
    raise AssertionError
