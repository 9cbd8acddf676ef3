# `make test` and `make demo` need only Python, git and make.
# Heavier checks have targets of their own, in make/.

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: test test-slow test-data demo lint format

# One more than the cores, so that a test which waits leaves none idle. Each costs a few seconds.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min((os.cpu_count() or 1) + 1, 8))')

# A file stays in one worker, which builds its fixtures once.
# Bytecode is written, or each agent's process would compile the same modules again.
PYTEST = PYTHONDONTWRITEBYTECODE= TMPDIR="$$($(BIN)/python tests/temporary_folder.py)" \
	$(BIN)/python -m pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder --quiet

test: $(VENV)/.test
	$(PYTEST)

# Properties on generated inputs, very large inputs, checks against other libraries, and any
# story that takes over half a second.
test-slow: $(VENV)/.test
	$(PYTEST) -m 'slow and not data and not heavy'

# The tests on the public data sets in ../shared/data. Without the data they are skipped,
# or fail if TURNGATE_REQUIRE_DATA is set.
test-data: $(VENV)/.test
	$(PYTEST) -m 'data and not heavy'

demo: $(VENV)/.package
	$(BIN)/turngate demo

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/lint-imports
	$(BIN)/python tests/import_circles.py

format: $(VENV)/.lint
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.package: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --editable .
	@touch $@

# Compiling every module of SciPy and the providers' SDKs takes longer than installing them.
$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) --no-compile --editable '.[$*]'
	@touch $@

include $(wildcard make/*.mk)
