# Each target installs what it needs into .venv, by path: "ctstore" on PyPI is not this project.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --no-compile --editable
DEMO := demo.ctstore

.PHONY: demo test lint

demo: .venv/installed
	rm -rf $(DEMO)
	$(BIN)/python -m tools.demo | $(BIN)/ctstore ingest -s $(DEMO)
	$(BIN)/ctstore query -s $(DEMO) --k 10 --z 20

test: .venv/installed-test
	$(BIN)/pytest -q -n auto --dist worksteal

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[$*]"
	touch $@
