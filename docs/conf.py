"""Sphinx's settings for `make docs`."""

project = html_title = "rankone"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
html_theme, html_show_copyright, html_copy_source = "furo", False, False
myst_heading_anchors = 3
default_role = "code"

autodoc_typehints = "none"
autodoc_default_options = {"members": True, "imported-members": True, "inherited-members": "BaseEstimator"}
numpydoc_show_class_members = False


def _is_plumbing(app, what, name, value, skip, options):
    """What a class inherits from scikit-learn or from Python is documented there."""
    home = getattr(value, "__module__", None) or ""
    is_inherited = home.startswith("sklearn") or name in ("add_note", "with_traceback", "args")
    return True if is_inherited or (name.startswith("set_") and name.endswith("_request")) else None


def setup(app):
    app.connect("autodoc-skip-member", _is_plumbing)
