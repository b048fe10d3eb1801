"""How a model changes with its penalty, its rows or its epochs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rankone._evaluation.pipelines import flatten
from rankone._models import family_of
from rankone._models.logistic.path import LogisticPath
from rankone.plot._style import (
    GREY,
    INK,
    PALETTE,
    axes_or_current,
    class_colours,
    label_axes,
    label_ticks,
    legend,
    marker,
    short,
)

NAMED_PATHS = 8


def search_curves(search: Any, *, param: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a search's training and leave-one-out loss along one parameter.

    Parameters
    ----------
    search : a fitted `LooSearchCV`
    param : the parameter; by default the one with most values. Any others stay at their best.
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, LooSearchCV, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> ax = plot.search_curves(LooSearchCV(LogisticRegression()).fit(X, y))
    """
    check_is_fitted(search, "cv_results_")
    results = search.cv_results_
    best = search.best_params_
    tried = {name: len({repr(params.get(name)) for params in results["params"]}) for name in best}
    name = max(tried, key=tried.__getitem__, default=None) if param is None else param
    if name is None or name not in tried:
        raise ValueError(f"param must be one of those searched, {list(tried)}; got {param!r}.")
    others = {other: value for other, value in best.items() if other != name}
    along = [
        place
        for place, params in enumerate(results["params"])
        if params.keys() == best.keys() and all(repr(params[other]) == repr(value) for other, value in others.items())
    ]
    values = [results["params"][place][name] for place in along]
    ax = axes_or_current(ax)
    if all(isinstance(value, int | float | np.number) and np.isfinite(value) for value in values):
        along = [along[place] for place in np.argsort(values)]
        places = np.sort(values)
        ax.set_xscale("log" if places[0] > 0 and places[-1] > 30 * places[0] else "linear")
    else:
        places = np.arange(len(values))
        label_ticks(ax.xaxis, values, rotation=45 if len(values) > 6 else 0)
    entries: list[tuple[Artist, str]] = []
    for code, (key, words) in enumerate((("mean_test_score", "leave-one-out"), ("mean_train_score", "training"))):
        (line,) = ax.plot(places, -results[key][along], color=PALETTE[code], marker=marker(code), ms=4)
        entries.append((line, words))
    entries.append((ax.axvline(places[along.index(search.best_index_)], color=GREY, linestyle=":"), "chosen"))
    family = family_of(flatten(search.best_estimator_)[1])
    held = ", ".join(f"{other} = {short(value)}" for other, value in others.items())
    label_axes(ax, f"{name}, at {held}" if held else name, family.loss if family else "loss")
    legend(ax, entries)
    return ax


def coefficient_path(
    path: LogisticPath, *, names: Sequence[Any] | None = None, label: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw each coefficient of a `logistic_path` against C, and name the largest.

    Parameters
    ----------
    path : LogisticPath
    names : the columns' names, optional
    label : with more than two classes, the one whose coefficients to draw
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import logistic_path, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> ax = plot.coefficient_path(logistic_path(X, y, [0.01, 0.1, 1, 10]), names=["age", "dose"])
    """
    classes = path.classes.tolist()
    order = np.argsort(path.Cs)
    if len(classes) > 2 and label not in classes:
        raise ValueError(f"label must be one of the classes, {classes}; got {label!r}.")
    coefs = path.coefs[order, classes.index(label) if len(classes) > 2 else 0]
    names = [f"x{place}" for place in range(coefs.shape[1])] if names is None else list(names)
    if len(names) != coefs.shape[1]:
        raise ValueError(f"There are {len(names)} names for {coefs.shape[1]} columns.")
    sizes = np.abs(coefs).max(axis=0)
    ax = axes_or_current(ax)
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ax.axhline(0, color=INK, linewidth=0.6)
    ax.plot(path.Cs[order], coefs[:, ranked[NAMED_PATHS:]], color=GREY, linewidth=0.6)
    entries: list[tuple[Artist, str]] = [
        (ax.plot(path.Cs[order], coefs[:, column], color=colour)[0], str(names[column]))
        for column, colour in zip(ranked[:NAMED_PATHS], PALETTE, strict=False)
    ]
    ax.set_xscale("log")
    label_axes(ax, "C", f"coefficient for {short(label)}" if len(classes) > 2 else "coefficient")
    if entries:
        legend(ax, entries)
    return ax


def learning_curves(
    sizes: ArrayLike, curves: Mapping[Any, ArrayLike], *, measure: str = "error", ax: Axes | None = None
) -> Axes:
    """Draw some measure against the number of labelled rows, for each named method.

    Parameters
    ----------
    sizes : the numbers of labelled rows
    curves : dict from a method's name to its value at each size
        Given a row of values for each repeated run, their mean is drawn in a band of two standard errors.
    measure : what to call the values
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import plot
    >>> ax = plot.learning_curves([10, 20, 40], {"picked": [0.3, 0.1, 0.05], "random": [0.3, 0.2, 0.1]})
    """
    places = np.ravel(sizes)
    ax = axes_or_current(ax)
    entries: list[tuple[Artist, str]] = []
    for code, ((name, curve), colour) in enumerate(zip(curves.items(), class_colours(len(curves)), strict=True)):
        runs = np.array(curve, dtype=np.float64, ndmin=2)
        if runs.ndim != 2 or runs.shape[1] != len(places):
            raise ValueError(f"The curve {name!r} has the shape {runs.shape}, but there are {len(places)} sizes.")
        mean = runs.mean(axis=0)
        entries.append((ax.plot(places, mean, color=colour, marker=marker(code), ms=4)[0], str(name)))
        if len(runs) > 1:
            half_width = 2 * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
            ax.fill_between(places, mean - half_width, mean + half_width, color=colour, alpha=0.2, linewidth=0)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    label_axes(ax, "labelled rows", measure)
    legend(ax, entries)
    return ax


def solver_history(models: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the objective after each epoch of a fitted ascent, or of a list or dict of them.

    A model fitted by Newton's method has no epochs, and is drawn as the level that it reached.

    Parameters
    ----------
    models : a fitted `LogisticRegression`, or a list of them, or a dict by name
    ax : Axes, optional

    Examples
    --------
    >>> from rankone import LogisticRegression, plot, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> ax = plot.solver_history([LogisticRegression(solver=name).fit(X, y) for name in ("gradient", "newton")])
    """
    listed = models if isinstance(models, list | tuple) else [models]
    named = models.items() if isinstance(models, Mapping) else [(flatten(model)[1].solver, model) for model in listed]
    entries: list[tuple[Artist, str]] = []
    ax = axes_or_current(ax)
    for (name, given), colour in zip(named, class_colours(len(named)), strict=True):
        model = flatten(given)[1]
        check_is_fitted(model, "certificate_")
        if hasattr(model, "history_"):
            objective = model.history_["objective"]
            epochs = np.arange(1, len(objective) + 1)
            (line,) = ax.plot(epochs, objective, color=colour, marker="o", ms=4, markevery=[-1])
        else:
            line = ax.axhline(model.certificate_.objective, color=colour, linestyle="--")
        entries.append((line, str(name)))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, "epoch", "objective")
    legend(ax, entries)
    return ax
