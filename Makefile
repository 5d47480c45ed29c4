PYTHON ?= python3
BIN := .venv/bin

ifneq ($(wildcard ../shared/data),)
export ZOO_DATA_MIRROR ?= $(abspath ../shared/data)
endif

.PHONY: setup run test lint bench

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

test: setup
	$(BIN)/python -m pytest

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p zoo
