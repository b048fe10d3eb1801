"""The migration from format 2, in which only a TableEncoder differs."""

import numpy as np

from rankone._storage.archive import Saved


def migrated(saved: Saved) -> Saved:
    """Give the same object in format 3."""
    if saved.name != "TableEncoder" or not saved.state["fitted"]:
        return saved
    fitted = saved.state["fitted"]
    # It kept no record of the columns that it left out.
    names = np.array([column["name"] for column in fitted["columns"]], dtype=object)
    text = fitted.get("text")
    if text and text["embedding"]:
        embedding = text["embedding"] | {"revision": None, "recipe": 1}
        fitted = fitted | {"text": text | {"embedding": embedding}}
    return Saved(saved.name, saved.state | {"inputs": {"count": len(names), "names": names}, "fitted": fitted})
