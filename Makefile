PYTHON ?= python3
BIN := .venv/bin
TORCH := torch==2.16.0

.PHONY: setup overfit test test-sparse gpu-check lint sparse scatter

setup: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) and "FireNet needs Python 3.11 to 3.14: make PYTHON=python3.14")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install $(TORCH) -e '.[dev]'
	touch $@

# Settings go in ARGS, as in: make overfit ARGS="backend=graph"
overfit: setup
	$(BIN)/python examples/overfit_one_scene.py $(ARGS)

test: setup
	$(BIN)/pytest $(ARGS)

# Installs nothing, so it needs no network. Without a .venv it takes the Python at hand.
device ?= cuda
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m tests.gpu_check --device $(device) $(ARGS)

# NumPy 2.6's types have thousands of overloads, which keep mypy busy for over 20 minutes. It reads the ones before.
.venv/stubs: | setup
	$(BIN)/pip install --no-deps --target $@ 'numpy<2.6'

lint: setup .venv/stubs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# spconv's CPU build. For a GPU: make sparse SPCONV=sparse-cu126
SPCONV ?= sparse
sparse: setup
	@$(BIN)/python -c 'import sys; sys.exit(sys.version_info >= (3, 14) and "spconv has no build for Python 3.14: rm -r .venv && make sparse PYTHON=python3.13")'
	$(BIN)/pip install $(TORCH) -e '.[$(SPCONV)]'

# In an environment of its own, since spconv needs an older Python: make test-sparse PYTHON=python3.13
SPARSE_BIN := .venv-sparse/bin
test-sparse:
	$(PYTHON) -m venv --clear .venv-sparse
	$(SPARSE_BIN)/pip install $(TORCH) -e '.[$(SPCONV)]' hypothesis pytest
	$(SPARSE_BIN)/python -c 'import firenet.backends.sparse'
	$(SPARSE_BIN)/pytest tests/backends tests/scene tests/fds/test_importer.py tests/evaluation/test_measurements.py
	$(SPARSE_BIN)/pytest -k 'sparse or backend' tests/cli/test_commands.py tests/model tests/training/test_loop.py

# Compiles torch-scatter against the installed torch, which takes a C++ compiler and about 7 core-minutes.
scatter: setup
	$(BIN)/pip install 'setuptools>=77' wheel ninja
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/pip install --no-build-isolation $(TORCH) -e '.[scatter]'
