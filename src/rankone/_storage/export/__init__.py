"""A model as a folder that runs without rankone. docs/export.md describes it."""
