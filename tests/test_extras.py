"""A missing extra is answered with a command that works wherever rankone is installed."""

import shlex
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import pytest

from rankone import InputError, read_table
from rankone._core import extras
from rankone._features.text import embedding
from rankone._tables.formats import statistical

EXTRAS = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["optional-dependencies"]


@pytest.mark.parametrize("extra", EXTRAS)
def test_the_command_names_this_python_and_the_extras_own_packages(extra, monkeypatch):
    monkeypatch.setattr(sys, "executable", "my tools/python")
    monkeypatch.setattr(extras, "find_spec", lambda name: True)
    words = shlex.split(extras.install_command(extra))
    assert words[:4] == ["my tools/python", "-m", "pip", "install"]
    assert sorted(words[4:]) == sorted(EXTRAS[extra])


def test_without_pip_or_metadata(monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(sys, "executable", "python")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    monkeypatch.setattr(metadata, "requires", not_installed)
    assert extras.install_command("text") == 'uv pip install --python python ".[text]"'


def test_the_messages_give_it(monkeypatch, tmp_path):
    for module in (embedding, statistical):
        monkeypatch.setattr(module, "find_spec", lambda name: None)
    with pytest.raises(InputError, match='"tokenizers>='):
        embedding.Embedding.named("any/model")
    (tmp_path / "t.sav").write_bytes(b"$FL2")
    with pytest.raises(InputError, match='"pyreadstat>='):
        read_table(tmp_path / "t.sav")
