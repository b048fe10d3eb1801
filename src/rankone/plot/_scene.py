"""A classifier and its rows, as what a picture of its boundary needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from rankone._core import inputs
from rankone._core.types import Array
from rankone._evaluation.pipelines import flatten
from rankone._models import decisions_of
from rankone._models.base.decisions import class_probabilities, logits_behind
from rankone.plot._view import View

PROJECTED_ROWS = 5_000
BLOCK_CELLS = 4_000_000


class Scene:
    """A classifier, its rows, and the view in which they are drawn.

    `places` are the given rows in the view, and `codes` their classes: −1 where no label is known.
    """

    def __init__(self, model: Any, X: Any, y: Any, features: Sequence[Any] | None) -> None:
        inputs.refuse_dask("A figure", X, y)
        self.model = getattr(model, "best_estimator_", model)
        self._steps, self.final, _ = flatten(self.model)
        check_is_fitted(self.final)
        self.has_margins = decisions_of(self.final) == "votes"
        if not hasattr(self.final, "classes_"):
            raise TypeError(f"A boundary needs a classifier; got {type(self.final).__name__}.")
        if self.has_margins and self.final.kernel_ is None:
            raise ValueError("A precomputed kernel has no values on new points, so its regions cannot be drawn.")
        self.classes = self.final.classes_.tolist()
        width = self.model.n_features_in_
        self._columns = getattr(self.model, "feature_names_in_", None)
        names = [str(name) for name in getattr(X, "columns", inputs.feature_names(self.model))]
        if X is not None and not (np.ndim(X) == 2 and np.shape(X)[1] == width):
            raise ValueError(f"X has the shape {np.shape(X)}, but the model takes {width} columns.")
        if self._columns is not None and names != list(self._columns):
            raise ValueError(f"X has the columns {names}, but the model takes {list(self._columns)}.")
        self.rows = np.empty((0, width)) if X is None else np.asarray(X, dtype=np.float64)
        inputs.require_finite(self.rows, self.model)
        self.codes = self._codes(y)
        typical = self.rows if len(self.rows) else self._stand_ins()
        self.view = self._choose_view(typical, names, features)
        self.places = self.view.places(self.rows)
        self.extent = self.view.places(np.vstack([typical, self.final.means_]) if self.gaussian else typical)

    @property
    def gaussian(self) -> Any:
        """The model, if it has means and covariances in the caller's own columns."""
        return self.final if decisions_of(self.final) == "gaussian" and not self._steps else None

    def logits(self, places: Array) -> Array:
        """Give the logits at some places, as (classes, places) and all finite."""
        return self._in_blocks(places, self._logits)

    def margins(self, places: Array) -> Array:
        """Give an SVM's score for each pair of classes, as (pairs, places)."""
        return self._in_blocks(places, self.pair_scores)

    def pair_scores(self, rows: Array) -> Array:
        return self.final.pair_scores(self._prepared(rows)).T

    def training_supports(self) -> Array:
        """Find an SVM's support vectors among the rows, or none if these are not its training rows."""
        svc = self.final
        if len(self.rows) != len(svc.slack_) or not len(svc.support_):
            return np.empty(0, dtype=np.intp)
        is_same = np.allclose(self._prepared(self.rows[svc.support_]), svc.support_vectors_, rtol=1e-5, atol=0)
        return svc.support_ if is_same else svc.support_[:0]

    def _prepared(self, rows: Array) -> Array:
        """Give rows as the final estimator sees them, after any Pipeline's steps."""
        given = self._named(rows)
        return inputs.new_data(self.final, Pipeline(self._steps).transform(given) if self._steps else given)

    def probabilities(self, places: Array) -> Array:
        return class_probabilities(self.logits(places).T).T

    def _in_blocks(self, places: Array, measure: Any) -> Array:
        """Apply `measure` to the rows that some places stand for, a block at a time."""
        parts = np.array_split(places, len(places) * self.rows.shape[1] // BLOCK_CELLS + 1)
        return np.hstack([measure(self.view.rows(part)) for part in parts])

    def _logits(self, rows: Array) -> Array:
        if hasattr(self.model, "decision_function"):
            return np.maximum(logits_behind(self.model.decision_function(self._named(rows))), -1e100)
        return (self.model.predict(self._named(rows)) == self.final.classes_[:, None]).astype(float)

    def _named(self, rows: Array) -> Any:
        return rows if self._columns is None else pd.DataFrame(rows, columns=self._columns)

    def _codes(self, y: Any) -> Array:
        if y is None:
            return np.full(len(self.rows), -1)
        labels = np.ravel(y).tolist()
        if len(labels) != len(self.rows):
            raise ValueError(f"y has {len(labels)} labels, but X has {len(self.rows)} rows.")
        codes = pd.Index(self.classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        if unknown := [labels[row] for row in np.flatnonzero((codes < 0) & ~pd.isna(labels))]:
            raise ValueError(f"y holds {unknown[0]!r}, but the model's classes are {self.classes}.")
        return codes

    def _stand_ins(self) -> Array:
        """Make up rows that span where the model is interesting, for when none are given."""
        if self.gaussian:
            fit = self.gaussian.gaussians_
            noise = np.random.default_rng(0).normal(size=(200, len(self.gaussian.gaussians_.used)))
            rows = np.repeat(fit.means[:, None], len(noise), axis=1)
            rows[:, :, fit.used] += [fit.covariance(code).colour(noise) for code in range(len(rows))]
            return rows.reshape(-1, rows.shape[2])
        if self.has_margins and not self._steps and len(self.final.support_):
            return self.final.support_vectors_
        if self._steps or not hasattr(self.final, "coef_"):
            raise ValueError("Give X, which says where to draw this model.")
        coef = self.final.coef_
        intercept = self.final.intercept_
        if len(coef) > 1:
            coef = coef[1:] - coef[0]
            intercept = intercept[1:] - intercept[0]
        noise = np.random.default_rng(0).normal(size=(200, coef.shape[1]))
        return np.linalg.lstsq(coef, -intercept)[0] + 2 * noise / (np.linalg.norm(coef, axis=1).max() or 1.0)

    def _choose_view(self, rows: Array, names: list[str], features: Sequence[Any] | None) -> View:
        """Choose a slice if features are named or there are at most two, and otherwise a projection."""
        if features is not None:
            return View.slice(rows, names, np.atleast_1d(np.array(features, dtype=object)).tolist())
        if len(names) <= 2:
            return View.slice(rows, names, range(len(names)))
        rows = rows[:: len(rows) // PROJECTED_ROWS + 1]
        logits = self._logits(rows)
        # Votes are not linear, though each pair's score may be; nor need a Pipeline's steps be.
        is_linear = decisions_of(self.final) is not None and hasattr(self.final, "coef_") and logits.min() > -1e100
        is_linear &= not (self.has_margins and len(logits) > 2)
        is_linear &= all(type(step).__name__.endswith("Scaler") for _, step in self._steps)
        scores = logits - logits.mean(axis=0) if is_linear else logits == logits.max(axis=0)
        return View.projection(rows, scores.T.astype(float), is_linear=bool(is_linear))
