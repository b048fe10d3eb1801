"""The families of models. Each is a folder, and this is the only list of them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from rankone._core.registry import Registry

if TYPE_CHECKING:
    from rankone._models.base.family import Family

# The first for classes, and the first for amounts, are the defaults.
FAMILIES: Registry[Family] = Registry(
    {
        "logistic": "logistic.family.LOGISTIC",
        "svm": "svm.family.SVM",
        "lda": "gaussian.family.LDA",
        "qda": "gaussian.family.QDA",
        "naive-bayes": "gaussian.family.NAIVE_BAYES",
        "regression": "regression.family.REGRESSION",
        "kernel": "kernel.family.KERNEL",
        "l2-svm": "l2_svm.family.L2_SVM",
        "vectors": "vectors.family.VECTORS",
        "auto": "auto.family.AUTO",
    },
    __name__,
)


def families() -> list[Family]:
    """List every family, with those for classes and for amounts that share a name."""
    return [member for family in FAMILIES.values() for member in (family, family.counterpart) if member]


def family_named(name: str, predicts: str) -> Family:
    """Give the family with this name, for "classes" or "amounts" if the name has one for each."""
    family = FAMILIES[name]
    return family.counterpart if family.counterpart and family.predicts != predicts else family


def family_of(estimator: Any) -> Family | None:
    """Find the family that has the estimator's class, or else its nearest base class."""
    owners = {family.estimator: family for family in families()}
    return next((owners[kind] for kind in type(estimator).__mro__ if kind in owners), None)


def decisions_of(estimator: Any) -> str | None:
    """Give the form of a classifier's decisions, as `Family.decisions` gives it."""
    family = family_of(estimator)
    return family.decisions if family else None
