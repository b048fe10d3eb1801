"""Every public name documents its parameters, and has an example that runs and prints what it shows."""

import doctest
import inspect
import re

import matplotlib.pyplot as plt
import pytest

import rankone

MODULES = [rankone, rankone.basis, rankone.datasets, rankone.geometry, rankone.kernels, rankone.plot]
NAMES = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}


def described(docstring):
    """The names at the head of an entry in the Parameters."""
    section = re.search(r"^Parameters\n-+\n(.*?)(\n\n\w+\n-|\Z)", docstring, re.DOTALL | re.MULTILINE)
    heads = re.findall(r"^([*\w, ]+?)(?: : |$)", section[1] if section else "", re.MULTILINE)
    return {name.strip("* ") for head in heads if not head.startswith(" ") for name in head.split(",")}


@pytest.mark.parametrize("name", NAMES)
def test_a_public_name_has_its_parameters_and_an_example(name, tmp_path, monkeypatch):
    own, docstring = NAMES[name], inspect.getdoc(NAMES[name])
    # A result is made by rankone, and documents its attributes.
    is_result = hasattr(own, "__dataclass_fields__") or own is rankone.geometry.Boundary
    if own is not rankone.Note:
        assert (
            "Attributes\n" in docstring if is_result else described(docstring) >= set(inspect.signature(own).parameters)
        )
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    example, report = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0), []
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example, out=report.append)
    plt.close("all")
    assert result.attempted and not result.failed, "".join(report)
