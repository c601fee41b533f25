PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint bench faults

# A linked .venv belongs to another checkout, and is left as it is.
install: $(shell test -L .venv || echo .venv/.installed)

# uv installs the lock several times faster than pip. Without bytecode, every run would start slowly.
.venv/.installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e . \
		|| $(BIN)/python -m pip install --quiet -r requirements.lock -e .
	touch $@

run: install
	$(BIN)/mes up --demo --landing landing

test: install
	$(BIN)/python -m pytest $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

faults: install
	$(BIN)/python -m mes_pipeline_tests.faults $(ARGS)
