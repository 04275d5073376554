PYTHON ?= python3
BIN := .venv/bin
TORCH := torch==2.13.0

.PHONY: setup overfit test test-cu120 gpu-check lint sparse scatter

setup: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "FireNet needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install $(TORCH) -e '.[dev]'
	touch $@

# Settings go in ARGS, as in: make overfit ARGS="backend=graph"
overfit: setup
	$(BIN)/python examples/overfit_one_scene.py $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

# The extra sparse-cu120 needs NumPy 1.26, so it has an environment of its own.
test-cu120:
	$(PYTHON) -m venv --clear .venv-cu120
	.venv-cu120/bin/pip install $(TORCH) -e '.[sparse-cu120]' hypothesis pytest
	.venv-cu120/bin/python -c 'import firenet.backends.sparse'
	.venv-cu120/bin/pytest tests/backends tests/scene tests/fds/test_importer.py tests/evaluation/test_measurements.py

# Installs nothing, so it needs no network. Without a .venv it takes the Python at hand.
device ?= cuda
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m tests.gpu_check --device $(device) $(ARGS)

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# spconv's CPU build. For a GPU: make sparse SPCONV=sparse-cu126
SPCONV ?= sparse
sparse: setup
	$(BIN)/pip install $(TORCH) -e '.[$(SPCONV)]'

# Compiles torch-scatter against the installed torch, which takes a C++ compiler and about 7 core-minutes.
scatter: setup
	$(BIN)/pip install 'setuptools>=77' wheel ninja
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --no-build-isolation $(TORCH) -e '.[scatter]'
