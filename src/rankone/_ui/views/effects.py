"""The columns' importances and effect curves, on one screen."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from rankone._core.messages import counted
from rankone._ui.views.blocks import BARS, Block, Grid, amount, amount_or_text, percent

if TYPE_CHECKING:
    from rankone._jobs.fit_result import FitResult
    from rankone._models.base.effects import Effect


SHOWN_COLUMNS = 12
# A column with less importance than this is not shown.
NEGLIGIBLE = 0.002


def shown_effects(fit: FitResult) -> list[Effect]:
    return [effect for effect in (fit.effects or [])[:SHOWN_COLUMNS] if effect.importance >= NEGLIGIBLE]


def effects_blocks(fit: FitResult) -> Iterator[Block]:
    rows = [_effect_row(effect, fit.classes, fit.study.held.positive) for effect in shown_effects(fit)]
    if not rows:
        yield "No column moves the predictions."
        return
    if fit.classes:
        yield Grid(["Column", "importance", "chance of", "mean prediction", "effect"], rows, left=(0, 2, 4))
    else:
        yield Grid(["Column", "importance", "mean prediction", "effect"], rows, left=(0, 3))
    n_hidden = len(fit.effects or []) - len(rows)
    if n_hidden:
        yield f"...and {counted(n_hidden, 'lesser column')}, which the JSON lists."


def _effect_row(effect: Effect, classes: list[object] | None, positive: int) -> list[object]:
    # Of two classes the positive one is shown, and of more the one that the column moves most.
    n_curves = effect.predictions.shape[1]
    shown = positive if n_curves == 2 else int(np.ptp(effect.predictions, axis=0).argmax())
    curve = effect.predictions[:, shown].tolist()
    values = list(map(amount_or_text, effect.values))
    low = min(curve)
    high = max(curve)
    if effect.is_ordered:
        bars = "".join(BARS[round(7 * (point - low) / (high - low or 1))] for point in curve)
        shape = f"{bars} from {values[0]} to {values[-1]}"
    else:
        shape = f"least for {values[curve.index(low)][:24]!r}, most for {values[curve.index(high)][:24]!r}"
    if classes:
        return [effect.column, percent(effect.importance), classes[shown], f"{percent(low)} to {percent(high)}", shape]
    return [effect.column, percent(effect.importance), f"{amount(low)} to {amount(high)}", shape]
