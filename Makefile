# Needs only Python 3.11 to 3.14, and make. Without make, see "Without make" in docs/building.md.

# The first Python for which every pinned package has a wheel. cvxopt has none for 3.15.
VERSION_CHECK := import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15))
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c '$(VERSION_CHECK)' 2>/dev/null && echo $$name && break; done)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: help book test test-fast lab lint bench pins

help:
	@echo 'make book       build the site (FLAGS="--pdf --slides --browser" adds those)'
	@echo 'make test       run the unit tests, and every chapter under nbval'
	@echo 'make test-fast  run the tests of the library and viz, except the slow ones'
	@echo 'make lab        open the chapters and assignments in JupyterLab'
	@echo 'make lint       check style, types, layering and declared dependencies'
	@echo 'make bench      time the package against its peers'
	@echo 'make pins       refresh constraints.txt after a change to pyproject.toml'

book: $(VENV)/.has-book
	$(BIN)/ldfcourse build $(FLAGS)

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto --dist loadgroup -rs $(FLAGS)
	rm -rf _build/nbval
	$(BIN)/ldfcourse notebooks --with-tests _build/nbval
	$(BIN)/pytest -n auto --dist loadscope --nbval-lax --nbval-current-env _build/nbval/chapters

test-fast: $(VENV)/.has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadgroup -q -m "not slow" \
		--ignore tests/browser --ignore tests/grading --ignore tests/publish $(FLAGS)

lab: $(VENV)/.has-lab
	$(BIN)/ldfcourse lab $(FLAGS)

lint: $(VENV)/.has-test $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .

# These two variables would stop OpenBLAS from selecting the fastest kernels for this processor.
bench: $(VENV)/.has-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(FLAGS)

pins: | $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-annotate \
		--custom-compile-command "make pins" --output-file constraints.txt $(FLAGS) pyproject.toml

# Each target installs only the extra that it needs, at the pinned versions.
$(VENV)/.has-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@

$(BIN)/pip:
	$(if $(PYTHON),,$(error Install Python 3.11 to 3.14, or name it with PYTHON=/path/to/python))
	$(PYTHON) -m venv $(VENV)
