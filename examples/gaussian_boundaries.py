"""The boundaries that Gaussian classes can draw."""

import matplotlib.pyplot as plt

from rankone import GaussianClassifier, geometry, plot

THREE_MEANS = [(0, 0), (0, 5), (5, 5)]
# Means, variances and priors.
CASES = [
    ([(1, 1), (-1, -1)], [(1, 1), (1, 1)], None),
    ([(1, 1), (-1, -1)], [(1, 1), (1, 1)], [0.995, 0.005]),
    ([(1, 1), (-1, -1)], [(1, 1), (2, 1)], None),
    ([(0, 0), (0, 0)], [(4, 2), (1, 2)], None),
    ([(1, 1), (1, 1)], [(1, 1), (2, 2)], None),
    ([(-1, 0), (0.5, 0)], [(1, 0.3), (4, 4)], None),
    ([(0, 0), (0, 0)], [(2, 1), (1, 3)], None),
    ([(0, 0), (0, 0)], [(1, 1), (1, 1)], [0.51, 0.49]),
    ([(0, 0), (0, 0)], [(1, 1), (1, 1)], None),
    (THREE_MEANS, [(1, 1), (1, 1), (1, 1)], None),
    (THREE_MEANS, [(1, 3), (4, 1), (1, 2)], None),
    ([(0, 2.5), (2.5, 2.5), (5, 2.5)], [(4, 4), (4, 4), (4, 4)], [0.45, 0.1, 0.45]),
]

figure, axes = plt.subplots(3, 4, figsize=(13, 10.5), layout="constrained")
for (means, variances, priors), ax in zip(CASES, axes.flat, strict=True):
    classes = list("ABC"[: len(means)])
    model = GaussianClassifier.from_parameters(means, variances, priors, covariance="diag", classes=classes)
    pairs = [("A", "B")] if len(means) == 2 else [("A", "B"), ("A", "C"), ("B", "C")]
    kinds = ", ".join(geometry.boundary(model, pair).kind for pair in pairs)
    plot.boundary(model, box=[(-5, 5)] * 2 if len(means) == 2 else [(-5, 10)] * 2, ax=ax)
    kinds += f"\nprior of A {priors[0]}" if priors else ""
    kinds += "".join(f"; {label} wins nowhere" for label in geometry.classes_without_region(model) if len(means) > 2)
    ax.set(title=kinds, aspect="equal")
    ax.get_legend().remove()
    print(kinds.replace("\n", ", "))
figure.savefig("gaussian_boundaries.png", dpi=75)
