PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,lint,docs
BIN := $(VENV)/bin
CYTHON := $(shell find fastw2v -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
SOURCES := $(CYTHON) fastw2v/_kernels/simd.h setup.py pyproject.toml
INSTALLED := $(VENV)/installed-$(EXTRAS)

.PHONY: demo docs test test-wheel lint sanitize

demo: $(VENV)/installed
	$(BIN)/python examples/demo.py $(if $(CORPUS),"$$CORPUS")

test: $(INSTALLED)
	$(BIN)/python -m pytest -q

docs: $(INSTALLED)
	$(BIN)/sphinx-build -q -W --keep-going docs build/site

# Builds a wheel from the sdist, and tests it as cibuildwheel does: beside `test-sources` alone.
test-wheel:
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(PYTHON) -m venv "$$work/venv"; python="$$work/venv/bin/python"; \
	"$$python" -m pip install -q build; \
	"$$python" -m build --outdir "$$work" . > "$$work/log" 2>&1 || { cat "$$work/log"; exit 1; }; \
	cd "$$work"; "$$python" -m pip install -q "$$(ls *.whl)[test]" $(PINS); \
	mkdir sdist; tar xzf *.tar.gz -C sdist --strip-components 1; \
	for path in $$(sed -n 's/^test-sources = //p' sdist/pyproject.toml | tr -d '[]",'); do \
		mv "sdist/$$path" .; \
	done; \
	rm -r sdist; venv/bin/fastw2v --version; "$$python" -m pytest -q

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The tests on a separate build with bounds checks and AddressSanitizer. Needs GCC on Linux.
sanitize: $(INSTALLED)
	rm -rf build/sanitize
	$(BIN)/python -m pip install -q 'setuptools>=77' 'Cython>=3.1'
	FASTW2V_SANITIZE=1 $(BIN)/python setup.py -q build --build-base build/sanitize \
		--build-lib build/sanitize/lib
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc \
		$(BIN)/pytest -q -o pythonpath=build/sanitize/lib --capture=sys $(TESTS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(INSTALLED): $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$(EXTRAS)]'
	touch $@ $(VENV)/installed
