"""The kinds of target: a class each, and this, the only list of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rankone._core.registry import Registry

if TYPE_CHECKING:
    from rankone._targets.base import Target

# By what `kind=` calls them. A column is offered to these from the last to the first.
TARGETS: Registry[type[Target]] = Registry(
    {"classes": "classes.Classes", "amounts": "amounts.Amounts", "multilabel": "multilabel.Multilabel"}, __name__
)
