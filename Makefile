PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo orl feret test lint bench docs

install: .venv/installed

# Extras are installed on first need, so that the demo starts sooner.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@

demo: .venv/installed
	$(BIN)/facesub run configs/demo.yaml

orl: .venv/installed
	$(BIN)/facesub run configs/orl_table1.yaml
	$(BIN)/facesub run configs/orl_dimensions.yaml

# make feret DATA=/path/to/the/discs
feret: .venv/installed
	$(BIN)/facesub run configs/feret_table1.yaml $(if $(DATA),--data "$(DATA)")

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench ROWS="pca nmf" picks rows.
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.speed $(ROWS)

docs: .venv/installed
	$(BIN)/python docs/generate.py
