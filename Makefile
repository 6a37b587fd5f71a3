PYTHON ?= python3
BIN := .venv/bin

# Tests that need a browser, or the tools that build a wheel.
TOOLED := tests/browser tests/test_package.py
PYTEST := -m pytest -q -p no:cacheprovider
KERNEL_SIDE := $(PYTEST) $(addprefix --ignore ,$(TOOLED))

# Test runs share the cores, so idle thread pools must not spin. Each process reuses the bytecode.
export OMP_WAIT_POLICY := PASSIVE
export OPENBLAS_THREAD_TIMEOUT := 4
unexport PYTHONDONTWRITEBYTECODE

.PHONY: lab test test-browser test-pinned test-colab test-firefox lint browser bundle lock

lab: .venv/installed
	$(BIN)/jupyter lab notebooks/cohorts.ipynb $(LAB_OPTIONS)

test:
	$(MAKE) --jobs 3 lint test-browser test-pinned test-colab

test-browser: browser
	$(BIN)/python $(PYTEST) $(TOOLED)

test-pinned: .venv/installed
	$(BIN)/python $(KERNEL_SIDE)

# On Colab's Python and package versions, and the oldest supported torch.
test-colab: .venv-colab/installed
	.venv-colab/bin/python $(KERNEL_SIDE) --disable-warnings \
		--deselect tests/docs/test_notebooks.py::test_run_all_is_clean

# No part of "make test".
test-firefox: .venv/firefox/installed
	PATH="$(CURDIR)/.venv/firefox/bin:$$PATH" PYTHONPATH=$(CURDIR)/.venv/firefox/site \
		$(BIN)/python $(PYTEST) tests/firefox/test_firefox.py

lint: .venv/installed node_modules/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm run --silent check

browser: .venv/installed
	command -v chromium || .ci/apt-install chromium || $(BIN)/playwright install chromium

bundle: node_modules/installed
	npm run --silent format
	npm run --silent build

# Pins whatever .venv holds. To upgrade: pip install -U -e '.[lab]' --group dev, then make lock.
lock:
	$(BIN)/pip freeze --exclude-editable | grep -Eiv '^(nvidia|triton|cuda)' > requirements.lock

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@

.venv-colab/installed: requirements-colab.lock pyproject.toml
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge \
		python=3.13 pip pytorch-cpu=2.6 $(shell grep ^numpy $<)
	$(@D)/bin/python -m pip install --quiet --no-compile --requirement $< --editable . --group dev
	touch $@

.venv/firefox/installed: .venv/installed
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge geckodriver
	$(BIN)/python -m pip install --quiet --target $(@D)/site "selenium>=4.30"
	command -v firefox || command -v firefox-esr || .ci/apt-install firefox-esr
	touch $@

node_modules/installed: package-lock.json
	npm ci --silent
	touch $@
