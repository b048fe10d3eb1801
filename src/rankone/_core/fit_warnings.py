"""The estimators' warnings. A `columns` field holds names if X had them, and otherwise positions."""

from typing import Any

from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from rankone._core.messages import Message, Note


class NotOptimalWarning(Note, ConvergenceWarning):  # type: ignore[misc]
    """A fit whose gap is still above its tolerance."""

    n_iter: int
    objective: float
    gap: float
    remedy: str
    template = (
        "The fit is not proved optimal after {n_iter} steps: its objective, {objective:.6g}, "
        "may be up to {gap:.3g} too high. {remedy}"
    )


class SeparationWarning(Note, ConvergenceWarning):  # type: ignore[misc]
    """An unpenalised fit that has no optimum."""

    columns: list[Any]
    remedy: Message
    template = (
        "The classes are separated along {columns:columns}: with no penalty the weights grow without limit, "
        "and no optimum exists. {remedy}"
    )


class PathWarning(Note, ConvergenceWarning):  # type: ignore[misc]
    """A warning about one fit of a path."""

    C: float
    cause: Note
    template = "At C={C:g}: {cause}"


class RankWarning(Note, LinAlgWarning):  # type: ignore[misc]
    """A design that does not determine every coefficient. The features at fault are `columns` or basis `functions`."""

    rank: int
    n_coefficients: int
    columns: list[Any]
    functions: list[int]

    @property
    def template(self) -> str:  # type: ignore[override]
        features = "{columns:columns}" if self.columns else "basis functions {functions:list}"
        return (
            "The design has rank {rank}, short of its {n_coefficients} coefficients: the rows do not determine "
            f"those of {features}. The fit is the shortest solution. Add rows, drop features, or raise alpha."
        )


class CovarianceWarning(Note, LinAlgWarning):  # type: ignore[misc]
    """Constant `columns` that a Gaussian fit ignores, and the `shrinkage` that it gave to singular covariances.

    `classes` are those that were shrunk, or none if they share one covariance.
    """

    columns: list[Any]
    classes: list[Any]
    shrinkage: float

    @property
    def template(self) -> str:  # type: ignore[override]
        sentences = ["The fit ignores constant {columns:columns}."] if self.columns else []
        if self.classes:
            noun = "classes" if len(self.classes) > 1 else "class"
            sentences += [f"The covariance is singular for {noun} {{classes:list}}, so it has a shrinkage of up to"]
        elif self.shrinkage:
            sentences += ["The covariance is singular, so it has a shrinkage of"]
        if self.shrinkage:
            sentences += ["{shrinkage:.2g}."]
        return " ".join(sentences)


class IndexOrderWarning(Note):
    """Arguments, by their `names`, that hold the pandas index of the argument `reference` in another order."""

    reference: str
    names: list[str]

    @property
    def template(self) -> str:  # type: ignore[override]
        return (
            f"The index of {' and '.join(self.names)} holds the labels of {{reference}}'s in another order. Rows are "
            "paired by position, not by label. To pair them by label, pass {names[0]}.loc[{reference}.index]; "
            "if the positions are right, pass {names[0]}.to_numpy()."
        )


class UnscoredRowsWarning(Note):
    """Rows that no other row can predict."""

    rows: list[int]
    reason: str
    template = "The loss is infinite for {rows:rows}: {reason}. The mean loss leaves such rows out."


class LooseBoundWarning(Note, ConvergenceWarning):  # type: ignore[misc]
    """Held-out values whose bounds are above the tolerance. On Dask the `rows` are not listed."""

    rows: list[int]
    tol: float
    worst: float
    reason: str

    @property
    def template(self) -> str:  # type: ignore[override]
        where = " for {rows:rows}" if self.rows else ""
        return "error_bound is above tol={tol:g}" + where + ", and at most {worst:.2g}. {reason}"


class CandidateFailedWarning(Note, FitFailedWarning):  # type: ignore[misc]
    """Settings that a search could not fit."""

    params: dict[str, Any]
    cause: str
    template = "{params} is left out. {cause}"


class UndecidedRegionWarning(Note):
    """Classes whose regions were neither found nor ruled out."""

    classes: list[Any]
    template = "No region was found for {classes}, and no proof that there is none."
