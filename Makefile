PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-unit lint format docs gate baseline wheel

demo: .venv/installed-neural
	$(BIN)/seldbench run demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadfile

test-unit: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadfile tests/unit

# mypy and import-linter need to see the repository under its package name.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && ln -s "$(CURDIR)" "$$scratch/seldbench" && cd "$$scratch" && \
	"$(CURDIR)/$(BIN)/mypy" --config-file seldbench/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
		$(addprefix seldbench/,scenes systems metrics reports benchmark) && \
	"$(CURDIR)/$(BIN)/lint-imports" --no-logo --no-cache seldbench/pyproject.toml

format: .venv/installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# The reference pages are generated from the code, and a test fails while they are outdated.
docs: .venv/installed
	$(BIN)/python .ci/docs/generate.py docs

# The built-in systems must do as well as their stored baseline. `make baseline` accepts a change.
gate: .venv/installed
	$(BIN)/seldbench run .ci/gate.yaml --out runs/gate --overwrite
	$(BIN)/seldbench compare .ci/baseline.tar.xz runs/gate

baseline: .venv/installed
	$(BIN)/seldbench run .ci/gate.yaml --out runs/gate --overwrite
	$(BIN)/seldbench baseline runs/gate --out .ci/baseline.tar.xz

# The wheel must work away from the checkout, in an environment without extras.
wheel:
	scratch=$$(mktemp -d) && trap 'rm -r "$$scratch"' EXIT && cd "$$scratch" && git clone --quiet "$(CURDIR)" source && \
	$(PYTHON) -m venv env && env/bin/pip wheel --quiet --no-deps ./source && \
	env/bin/pip install --quiet --constraint source/constraints.txt seldbench-*.whl && rm -rf source && \
	env/bin/seldbench run demo --set catalogue=check

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-neural: .venv/installed
	$(INSTALL) '.[neural]'
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	touch $@
