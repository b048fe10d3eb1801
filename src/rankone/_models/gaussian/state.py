"""A Gaussian classifier's distributions, and the moments behind them, as fields of its state."""

from rankone._core.state import Fields, State
from rankone._models.gaussian.covariance import Covariance
from rankone._models.gaussian.moments import Moments
from rankone._models.gaussian.solve import Gaussians, Hyperparameters


def of_gaussians(fit: Gaussians) -> State:
    covariances = [
        {
            "column_scales": covariance.units,
            "eigenvectors": covariance.axes,
            "eigenvalues": covariance.sample,
            "shrinkage": covariance.shrinkage,
        }
        for covariance in fit.covariances
    ]
    return {"means": fit.means, "log_priors": fit.log_priors, "covariances": covariances, "varying_columns": fit.used}


def gaussians_from(fields: Fields, width: int) -> Gaussians:
    used = fields.array("varying_columns", "varying", dtypes="iu")
    covariances = [
        Covariance(
            saved.array("column_scales", "varying"),
            saved.array("eigenvectors", "axes", "varying", optional=True),
            saved.array("eigenvalues", "coordinates"),
            saved.take("shrinkage", float),
        )
        for saved in fields.parts("covariances")
    ]
    means = fields.array("means", "classes", width)
    if len(covariances) not in (1, len(means)):
        raise fields.error("covariances", "needs one entry, or one for each class")
    return Gaussians(means, fields.array("log_priors", "classes"), covariances, used)


def of_moments(moments: Moments, hyperparameters: Hyperparameters) -> State:
    return {
        "covariance": moments.kind,
        "class_totals": moments.counts,
        "means_in_two_parts": moments.centres,
        "scatters": moments.scatters,
        "priors": hyperparameters.priors,
        "shrinkage": hyperparameters.shrinkage,
        "unbiased": hyperparameters.unbiased,
    }


def moments_from(fields: Fields, width: int) -> tuple[Moments, Hyperparameters]:
    moments = Moments(
        fields.choice("covariance", "tied", "full", "diag"),
        fields.array("class_totals", "classes"),
        fields.array("means_in_two_parts", "classes", 2, width),
        fields.take("scatters", list),
    )
    priors = fields.array("priors", "classes", optional=True)
    shrinkage = fields.take("shrinkage", float, optional=True)
    return moments, Hyperparameters(priors, shrinkage, fields.take("unbiased", bool))
