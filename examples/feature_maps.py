"""Four points that only (x, x²) separates, and a kernel that can only memorise."""

import matplotlib.pyplot as plt
import numpy as np

from rankone import SVC, ThresholdClassifier, datasets, kernels, leave_one_out, plot


def with_square(X):
    return np.hstack([X, X**2])


x, y = np.array([[-2.0], [-1.0], [1.0], [2.0]]), np.array([1, -1, -1, 1])
figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")

threshold = ThresholdClassifier().fit(x, y)
plot.boundary(threshold, x, y, ax=axes[0, 0]).set(title="The best threshold gets one wrong", xlabel="x")
curved = SVC(np.inf, kernel=kernels.FeatureMap(with_square)).fit(x, y)
plot.boundary(curved, x, y, ax=axes[0, 1]).set(title="The kernel xz + x²z² gets none wrong", xlabel="x")
flat = SVC(np.inf, kernel="linear").fit(with_square(x), y)
plot.boundary(flat, with_square(x), y, ax=axes[1, 0]).set(
    title="The same machine, in its features", xlabel="x", ylabel="x²"
)
print(f"Boundary at x² = {-flat.intercept_[0] / flat.coef_[0, 1]:.1f}, margin {curved.margin_:.1f}")

X, labels = datasets.make_gaussians(40, random_state=0)
delta = SVC(np.inf, kernel="delta").fit(X, labels)
errors = (
    f"training error {1 - delta.score(X, labels):.0%}, leave-one-out {leave_one_out(delta, X, labels).mean_loss:.0%}"
)
plot.boundary(delta, X, labels, ax=axes[1, 1]).set_title(f"Delta kernel: {errors}")
print(errors)
figure.savefig("feature_maps.png", dpi=80)
