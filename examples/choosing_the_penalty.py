"""Leave-one-out follows the test score from over-fitting to under-fitting, and the training score does not."""

import matplotlib.pyplot as plt
import numpy as np

from rankone import LogisticRegression, LooSearchCV, datasets, geometry

penalties, truth = np.arange(1.0, 21.0), np.linspace(-1, 1, 10)
Cs = 1 / penalties
X_test, y_test = datasets.make_logistic(5000, truth, random_state=0)
figure, axes = plt.subplots(1, 3, figsize=(13, 4), layout="constrained")

for n_rows, ax in zip([40, 100], axes, strict=False):
    runs = []
    for seed in range(1, 11):
        X, y = datasets.make_logistic(n_rows, truth, random_state=seed)
        results = LooSearchCV(LogisticRegression(), {"C": Cs}).fit(X, y).cv_results_
        on_test = (LogisticRegression(C).fit(X, y).predict_log_proba(X_test) for C in Cs)
        test = [logs[np.arange(len(y_test)), y_test].mean() for logs in on_test]
        runs.append([results["mean_train_score"], test, results["mean_test_score"]])
    for name, curve, style in zip(
        ["training", "test", "leave-one-out"], np.mean(runs, axis=0), ["--", "-", "o"], strict=True
    ):
        ax.plot(penalties, curve, style, markersize=4, label=name)
        print(f"{n_rows} rows, {name}: best at 1/C = {penalties[curve.argmax()]:g}")
    ax.set(title=f"{n_rows} rows, mean of 10 draws", xlabel="penalty, 1/C", ylabel="mean log-probability")
    ax.set_xticks([1, 5, 10, 15, 20])
    ax.legend()

radii = np.linspace(1, 10, 50)
for n_features in (2, 5, 10):
    choices = [geometry.effective_choices(radius, 0.5, n_features) for radius in radii]
    axes[2].semilogy(radii, choices, label=f"{n_features} features")
axes[2].set(title="Models inside a ball, 0.5 apart", xlabel="bound on the weights' norm", ylabel="effective choices")
axes[2].legend()
figure.savefig("choosing_the_penalty.png", dpi=80)
