# Each target builds the virtual environment that it needs. Only Python 3.11 or newer is required.
PYTHON ?= python3

.PHONY: demo docs test test-slow test-lowest lint bench clean
.PRECIOUS: .venv-%/ready

demo: .venv-demo/ready
	.venv-demo/bin/python examples/demo.py

# Open site/index.html.
docs: .venv-docs/ready
	.venv-docs/bin/sphinx-build --quiet --fail-on-warning --fresh-env docs site

test: .venv-dev/ready
	.venv-dev/bin/pytest -q -n 2 --dist worksteal -m "not slow"

test-slow: .venv-dev/ready
	.venv-dev/bin/pytest -q -n 2 --dist worksteal -m slow

test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest -q -n 2 --dist worksteal

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy src
	.venv-dev/bin/lint-imports --no-cache

# `make bench ONLY="tall search"` runs some of the jobs.
bench: .venv-bench/ready .venv-adelie/bin/python .venv-asreview/bin/python .venv-sentences/bin/python .venv-baybe/bin/python
	ADELIE_PYTHON=.venv-adelie/bin/python ASREVIEW_PYTHON=.venv-asreview/bin/python PYTHON_FOR_BAYBE=.venv-baybe/bin/python \
		SENTENCES_PYTHON=.venv-sentences/bin/python .venv-bench/bin/python benchmarks/run.py $(ONLY)

# This peer needs NumPy 1.
.venv-adelie/bin/python:
	$(PYTHON) -m venv .venv-adelie
	$@ -m pip install --quiet adelie

# And this one pandas 2.
.venv-asreview/bin/python:
	$(PYTHON) -m venv .venv-asreview
	$@ -m pip install --quiet asreview buscarpy

# And this one PyTorch, and an older tokenizers.
.venv-sentences/bin/python:
	$(PYTHON) -m venv .venv-sentences
	$@ -m pip install --quiet torch==2.13.0 sentence-transformers

.venv-baybe/bin/python:
	$(PYTHON) -m venv .venv-baybe
	$@ -m pip install --quiet torch==2.13.0 baybe

GROUPS_dev = --group test --group lint
# Each of the package's own dependencies is pinned at its floor.
GROUPS_lowest = --group test $(shell sed '/^\[dependency-groups/,$$d; /^requires/d' pyproject.toml | grep -o '"[^"]*>=[^"]*"' | sed 's/>=/==/')
GROUPS_docs = --group docs
GROUPS_bench = --group peers

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet "pip>=25.1"
	.venv-$*/bin/python -m pip install --quiet --editable . $(GROUPS_$*)
	touch $@

clean:
	rm -rf site .venv-demo .venv-docs .venv-lowest .venv-dev .venv-bench .venv-adelie .venv-asreview .venv-sentences .venv-baybe
