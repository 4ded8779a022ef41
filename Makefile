PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check
SEARCH_PIP := .venv-search/bin/python -m pip --disable-pip-version-check
CHECK_PYTHON := $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The pinned versions need Python 3.11 or later: run make PYTHON=python3.11")'

.PHONY: install install-search demo test

install: .venv/installed

# mmengine asks for opencv-python, which needs libGL; the headless build takes its place.
.venv/installed: setup.cfg $(wildcard requirements/*.txt)
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv .venv
	$(PIP) install -c requirements/pinned.txt -e '.[standalone,serve,export,ray,test]'
	$(PIP) uninstall -y opencv-python
	$(PIP) install -c requirements/pinned.txt --force-reinstall --no-deps opencv-python-headless
	touch $@

install-search: .venv-search/installed

# Without the package's own requirements, which are torch and MMDetection, and without
# bytecode that is never run and the tests that SciPy and Arrow ship, which would take it over 1 GB.
.venv-search/installed: setup.cfg $(wildcard requirements/*.txt)
	@$(CHECK_PYTHON)
	$(PYTHON) -m venv .venv-search
	$(SEARCH_PIP) install --no-compile --no-warn-conflicts -c requirements/pinned.txt -r requirements/search.txt
	$(SEARCH_PIP) install --no-deps -e .
	rm -rf $(addprefix .venv-search/lib/*/site-packages/,scipy/*/tests scipy/*/*/tests pyarrow/tests)
	touch $@

demo: install
	$(BIN)/seas demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
