"""The record that `leave_one_out` returns."""

from dataclasses import dataclass, field

from rankone._core.types import Array


@dataclass(frozen=True, eq=False)
class LooResult:
    """For each row, what the model fitted without that row says about it.

    Attributes
    ----------
    mean_loss : float
        The mean of `loss` under the sample weights, leaving out `unscored_rows`.
    mean_loss_bound : float
        A proven bound on the error of `mean_loss`.
    decision : ndarray
        Shaped as `decision_function` returns it; for regression, the prediction.
    proba : ndarray of shape (n_rows, n_classes), or None
    predicted : ndarray of shape (n_rows,)
    loss : ndarray of shape (n_rows,)
        Log-loss for logistic models, 0 or 1 for an SVM, squared error for regression.
    error_bound : ndarray of shape (n_rows,)
        A proven bound on the error of each row's `decision`.
    classes : ndarray or None
        The labels of the columns of `proba`.
    unscored_rows : ndarray
        Rows that no other row can predict, such as the only one of a class. Their loss is infinite.
    share_shifts : ndarray of shape (n_classes, n_rows), or None
        What each row's leaving took from its logits by making its class rarer. Rows are ranked with this put back.

    Examples
    --------
    >>> from rankone import LogisticRegression, leave_one_out, datasets
    >>> X, y = datasets.make_gaussians(100, random_state=0)
    >>> result = leave_one_out(LogisticRegression(), X, y)
    >>> result.proba.shape, result.predicted[:5]
    ((100, 2), array([1, 1, 1, 1, 0]))
    """

    mean_loss: float
    mean_loss_bound: float
    decision: Array = field(repr=False)
    proba: Array | None = field(repr=False)
    predicted: Array = field(repr=False)
    loss: Array = field(repr=False)
    error_bound: Array = field(repr=False)
    classes: Array | None
    unscored_rows: Array
    share_shifts: Array | None = field(default=None, repr=False)
