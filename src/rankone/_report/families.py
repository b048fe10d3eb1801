"""The command's model families, and the estimator that each one's flags describe."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from rankone._models.gaussian import GaussianClassifier
from rankone._models.logistic import LogisticRegression
from rankone._models.regression import BasisRegression
from rankone._models.svm import SVC
from rankone.basis import Polynomial, Radial


@dataclass(frozen=True)
class Settings:
    """The flags that shape a model; None where one was not given."""

    model: str | None = None
    C: float | None = None
    l1_ratio: float | None = None
    balanced: bool | None = None
    kernel: str | None = None
    gamma: float | None = None
    shrinkage: float | None = None
    alpha: float | None = None
    basis: str | None = None
    degree: int | None = None
    centers: int | None = None
    spread: float | None = None

    def given(self) -> list[str]:
        return [field.name for field in fields(self)[1:] if getattr(self, field.name) is not None]


@dataclass(frozen=True)
class Family:
    """`tuned` names the settings that a search chooses when they are not given."""

    name: str
    is_numeric: bool
    flags: tuple[str, ...]
    tuned: tuple[str, ...]
    build: Callable[[Settings], Any]

    def estimator(self, settings: Settings) -> Any:
        if strays := [name for name in settings.given() if name not in self.flags]:
            *others, last = (family.name for family in FAMILIES.values() if strays[0] in family.flags)
            takers = f"{', '.join(others)} or {last}" if others else last
            raise ValueError(f"--{strays[0].replace('_', '-')} is for --model {takers}, but the model is {self.name}.")
        return self.build(settings)


def _logistic(settings: Settings) -> LogisticRegression:
    return LogisticRegression(settings.C or 1.0, l1_ratio=settings.l1_ratio or 0.0)


def _regression(settings: Settings) -> BasisRegression:
    kind = settings.basis or (
        "polynomial" if settings.degree else "radial" if settings.centers or settings.spread else None
    )
    for name, owner in (("degree", "polynomial"), ("centers", "radial"), ("spread", "radial")):
        if name in settings.given() and kind != owner:
            raise ValueError(f"--{name} is for --basis {owner}, but the basis is {kind}.")
    bases = {"polynomial": Polynomial(settings.degree or 2), "radial": Radial(settings.centers or 20, settings.spread)}
    return BasisRegression(bases.get(kind or ""), alpha=1.0 if settings.alpha is None else settings.alpha)


def _svm(settings: Settings) -> SVC:
    kernel = str(settings.kernel or ("poly" if settings.degree else "rbf"))
    for name, owners in (("degree", ["poly"]), ("gamma", ["rbf", "poly"])):
        if name in settings.given() and kernel not in owners:
            raise ValueError(f"--{name} is for --kernel {' or '.join(owners)}, but the kernel is {kernel}.")
    return SVC(
        settings.C or 1.0, kernel=kernel, gamma=settings.gamma or "scale", degree=settings.degree or 3, coef0=1.0
    )


def _gaussian(covariance: str, settings: Settings) -> GaussianClassifier:
    return GaussianClassifier(covariance, shrinkage="auto" if settings.shrinkage is None else settings.shrinkage)


FAMILIES = {
    family.name: family
    for family in (
        Family("logistic", False, ("C", "l1_ratio", "balanced"), ("C",), _logistic),
        Family("regression", True, ("alpha", "basis", "degree", "centers", "spread"), ("alpha",), _regression),
        Family("svm", False, ("C", "balanced", "kernel", "gamma", "degree"), ("C", "gamma"), _svm),
        *(
            Family(name, False, ("shrinkage", "balanced"), ("shrinkage",), partial(_gaussian, covariance))
            for name, covariance in (("lda", "tied"), ("qda", "full"), ("naive-bayes", "diag"))
        ),
    )
}


def implied_numeric(settings: Settings) -> bool | None:
    """Whether the flags say that the target is an amount; None if they leave it to the values."""
    if settings.model is not None:
        return FAMILIES[settings.model].is_numeric
    if settings.kernel or settings.gamma or settings.l1_ratio is not None:
        return False
    return True if set(settings.given()) & set(FAMILIES["regression"].flags) else None


def choose_family(settings: Settings, *, is_numeric: bool) -> Family:
    return FAMILIES[
        settings.model or ("regression" if is_numeric else "svm" if settings.kernel or settings.gamma else "logistic")
    ]
