PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: setup train test lint bench

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt -e ".[train,render,web,ray,bench,dev]"
	touch $@

train: setup
	$(BIN)/bunny train dumb_bunny --minutes 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy bunny_envs training

test: lint
	$(BIN)/pytest -q -n 2

bench: setup
	$(BIN)/bunny bench
