"""Stochastic ascent nears Newton's optimum as its stopping threshold shrinks: digits 3 against 5."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

from rankone import LogisticRegression, datasets, plot

X, y = datasets.load_binary_digits([3, 5])
X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=100, random_state=0)
thresholds = [1e-2, 1e-3, 1e-4, 1e-5]


def fit(C=1.0, **options):
    return LogisticRegression(C, penalize_intercept=True, **options).fit(X_train, y_train)


def scores(model):
    """Log-probability, then error; each on the training rows, then on the test rows."""
    sets = [(X_train, y_train), (X_test, y_test)]
    logs = [model.predict_log_proba(rows)[np.arange(len(rows)), (labels == 5) * 1].mean() for rows, labels in sets]
    return [logs, [1 - model.score(rows, labels) for rows, labels in sets]]


newton = fit()
ascents = [[fit(solver="sga", step_tol=tol, random_state=seed) for seed in range(5)] for tol in thresholds]
measured = np.array([[scores(model) for model in runs] for runs in ascents])
print(
    "Training log-probability:", measured[:, :, 0, 0].mean(axis=1).round(4), "Newton:", round(scores(newton)[0][0], 4)
)

figure = plt.figure(figsize=(13, 7), layout="constrained")
above, below = figure.subfigures(2, height_ratios=[4, 3])
axes = above.subplot_mosaic("abc") | below.subplot_mosaic("defg")
for measure, (name, ax) in enumerate([("mean log-probability", axes["a"]), ("error rate", axes["b"])]):
    for part, words in enumerate(["training", "test"]):
        runs = measured[:, :, measure, part]
        ax.errorbar(thresholds, runs.mean(axis=1), runs.std(axis=1), marker="o", color=f"C{part}", label=words)
        ax.axhline(scores(newton)[measure][part], color=f"C{part}", linestyle="--", label=f"{words}, Newton")
    ax.set(xscale="log", xlabel="stopping threshold (5 runs each)", ylabel=name, xlim=(2e-2, 5e-6))
    ax.legend()
plot.solver_history({"stochastic ascent": ascents[2][0], "Newton": newton}, ax=axes["c"])

for C, panel in zip([0.01, 0.1, 1, 100], "defg", strict=True):
    model = fit(C)
    reach = np.abs(model.coef_).max()
    below.colorbar(axes[panel].imshow(model.coef_.reshape(8, 8), cmap="PuOr", vmin=-reach, vmax=reach), shrink=0.7)
    axes[panel].set(title=f"Weights at C = {C:g}\ntest error {scores(model)[1][1]:.1%}", xticks=[], yticks=[])
figure.savefig("newton_and_ascent.png", dpi=80)
