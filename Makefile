PYTHON ?= python3
BIN := .venv/bin

.PHONY: lab test test-pinned test-colab lint browser bundle lock

lab: .venv/installed
	$(BIN)/jupyter lab notebooks/cohorts.ipynb $(LAB_OPTIONS)

test: lint browser .venv/colab/installed
	$(MAKE) --jobs 2 test-colab test-pinned

test-pinned: .venv/installed
	$(BIN)/pytest -q

# The kernel-side tests on Colab's package versions. Its numba needs a cache of its own.
test-colab: .venv/colab/installed
	PYTHONPATH=$(CURDIR)/.venv/colab NUMBA_CACHE_DIR=$(CURDIR)/.venv/colab/numba-cache \
		$(BIN)/pytest -q -p no:cacheprovider --disable-warnings \
		--ignore tests/browser --ignore tests/docs/test_notebooks.py --ignore tests/test_package.py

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
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' | grep -Eiv '^(nvidia|triton|cuda)' > requirements.lock

.venv/installed: requirements.lock pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.lock --editable .
	touch $@

.venv/colab/installed: requirements-colab.lock .venv/installed
	rm -rf .venv/colab
	$(BIN)/python -m pip install --quiet --no-deps --target .venv/colab --requirement $<
	touch $@

node_modules/installed: package-lock.json
	command -v npm || .ci/apt-install nodejs npm
	npm ci --silent
	touch $@
