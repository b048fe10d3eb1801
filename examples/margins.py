"""Margins, slacks and support vectors as C grows, and when one row is removed."""

import matplotlib.pyplot as plt
import numpy as np

from rankone import SVC, datasets, plot

X, y = datasets.make_gaussians(30, [(-1.4, -1.4), (1.4, 1.4)], random_state=5)
hard = SVC(np.inf, kernel="linear").fit(X, y)
everyone = np.arange(len(y))
spare, support = np.setdiff1d(everyone, hard.support_)[0], hard.support_[np.abs(hard.dual_coef_).argmax()]
cases = [(f"C = {C:g}", C, None) for C in (0.005, 0.05, 0.5, np.inf)]
cases += [("C = inf, less an ordinary row", np.inf, spare), ("C = inf, less a support vector", np.inf, support)]

figure, axes = plt.subplots(2, 3, figsize=(13, 8), layout="constrained")
for (title, C, removed), ax in zip(cases, axes.flat, strict=True):
    kept = everyone != removed
    model = SVC(C, kernel="linear").fit(X[kept], y[kept])
    plot.boundary(model, X[kept], y[kept], box=[(-4.5, 4.5)] * 2, ax=ax)
    ax.plot(*X[~kept].T, "kx", markersize=10)
    facts = f"margin {model.margin_:.2f}, {len(model.support_)} support vectors, slack {model.slack_.sum():.1f}"
    ax.set(title=f"{title}\n{facts}", aspect="equal")
    ax.get_legend().set_visible(ax is axes[0, 2])
    print(f"{title}: {facts}")
figure.savefig("margins.png", dpi=80)
