"""The labels of a table, and everything that is known about who gave them. `store.Store` is the way in."""
