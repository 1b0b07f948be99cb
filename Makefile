PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --no-compile
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadgroup --no-loadscope-reorder

# Compiling every installed module would double the time to install, so Python keeps those it uses.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: report test test-slow test-long mutants bench lint

# It needs none of the development tools, and leaves the committed reports/ alone.
report: $(BIN)/boundcheck
	@$(BIN)/boundcheck report --out build/report

test: $(READY)
	$(PYTEST)

test-slow: $(READY)
	$(PYTEST) -m slow

test-long: $(READY)
	$(BIN)/pytest -m '' --hypothesis-profile=long

mutants: $(READY)
	$(BIN)/python -m mutants.run

bench: $(READY)
	$(BIN)/pytest tests/benchmarks --benchmark-columns=min,median,rounds

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/boundcheck: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --editable .

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --editable '.[dev]'
	touch $@
