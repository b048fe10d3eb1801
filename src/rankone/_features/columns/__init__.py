"""The kinds of column: a class each, and this, the only list of them."""

from rankone._core.registry import Registry
from rankone._features.columns.base import Column

# A column is offered to these from the last to the first, so a kind that is added has first refusal.
KINDS: Registry[type[Column]] = Registry(
    {
        "category": "category.Category",
        "text": "text.Text",
        "time": "dated.Time",
        "date": "dated.Date",
        "number": "number.Number",
        "image": "image.Image",
        "vector": "vector.Vector",
    },
    __name__,
)
