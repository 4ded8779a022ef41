PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check

.PHONY: install demo test

install: .venv/installed

# mmengine asks for opencv-python, which needs libGL; the headless build takes its place.
.venv/installed: setup.cfg $(wildcard requirements/*.txt)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The pinned versions need Python 3.11 or later: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) install -c requirements/pinned.txt -e '.[standalone,serve,export,ray,test]'
	$(PIP) uninstall -y opencv-python
	$(PIP) install -c requirements/pinned.txt --force-reinstall --no-deps opencv-python-headless
	touch $@

demo: install
	$(BIN)/seas demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
