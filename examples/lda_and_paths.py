"""LDA against logistic regression as the rows grow, and L1 against L2 paths."""

import matplotlib.pyplot as plt
import numpy as np

from rankone import GaussianClassifier, LogisticRegression, datasets, logistic_path, plot

sizes, means = [30, 60, 120, 250, 500], np.outer([-0.45, 0.45], np.ones(8))
models = {"LDA": GaussianClassifier(), "logistic, C = 100": LogisticRegression(100.0)}
figure, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")

# LDA makes the most of few rows if the classes are Gaussian, and pays for that belief if they are not.
for (title, shape), ax in zip({"Gaussian classes": np.copy, "Skewed columns": np.exp}.items(), axes[0], strict=True):
    X_test, y_test = datasets.make_gaussians(5000, means, random_state=0)
    draws = [datasets.make_gaussians(sizes[-1], means, random_state=seed) for seed in range(1, 21)]
    errors = {
        name: [[1 - model.fit(shape(X[:n]), y[:n]).score(shape(X_test), y_test) for n in sizes] for X, y in draws]
        for name, model in models.items()
    }
    plot.learning_curves(sizes, errors, measure="test error", ax=ax).set(title=title, xscale="log")
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    print(title, {name: np.mean(runs, axis=0).round(3).tolist() for name, runs in errors.items()})

X, y = datasets.make_logistic(200, [3, -2, 1.5, 0, 0, 0, 0, 0], random_state=0)
for l1_ratio, title, ax in zip([1.0, 0.0], ["L1 sets weights to zero", "L2 only shrinks them"], axes[1], strict=True):
    plot.coefficient_path(logistic_path(X, y, np.logspace(-2.5, 2, 60), l1_ratio=l1_ratio), ax=ax).set_title(title)
figure.savefig("lda_and_paths.png", dpi=80)
