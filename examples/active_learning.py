"""Active learning on a radial basis: the band shrinks faster than with random picks."""

import matplotlib.pyplot as plt
import numpy as np

from rankone import ActiveLearner, BasisRegression, basis, datasets, plot

model = BasisRegression(basis.Radial(np.linspace(-1, 1, 10)[:, None], 0.25), alpha=1e-3)
sizes = [12, 16, 24, 36]
figure, axes = plt.subplot_mosaic("abce;ABCe", figsize=(13, 5.5), layout="constrained")

errors = {"variance_reduction": [], "random": []}
for seed in range(15):
    pool, y = datasets.make_wave(300, random_state=seed)
    for (strategy, runs), panels in zip(errors.items(), ["abc", "ABC"], strict=True):
        learner, run = ActiveLearner(model, pool, strategy=strategy, random_state=seed), []
        asked = learner.ask(sizes[0])
        for stage, more in enumerate([*np.diff(sizes), 1]):
            learner.tell(asked, y[asked])
            asked, fit = learner.ask(more), learner.estimator_
            run.append(np.sqrt(np.mean((fit.predict(pool) - datasets.wave(pool)) ** 2)))
            if seed == 0 and stage < 3:
                known = learner.labelled_
                ax = plot.predictive_band(
                    fit, pool[known], y[known], picks=pool[asked], box=(-1, 1), ax=axes[panels[stage]]
                )
                ax.set(title=f"{strategy}, {len(known)} labels", ylim=(-4, 3))
                legend = ax.get_legend()
                legend.remove()
        runs.append(run)

names = [text.get_text() for text in legend.get_texts()]
figure.legend(legend.legend_handles, names, loc="outside lower center", ncols=4, frameon=False)
plot.learning_curves(sizes, errors, measure="RMS distance from the true function", ax=axes["e"])
print({strategy: np.mean(runs, axis=0).round(3).tolist() for strategy, runs in errors.items()})
figure.savefig("active_learning.png", dpi=80)
