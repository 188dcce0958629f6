PYTHON ?= python3
VENV ?= .venv
EXTRAS ?= test,lint
BIN := $(VENV)/bin
CYTHON := $(shell find fastw2v -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
INSTALLED := $(VENV)/installed-$(EXTRAS)

.PHONY: demo test test-wheel lint sanitize

demo: $(INSTALLED)
	$(BIN)/python examples/demo.py $(if $(CORPUS),"$$CORPUS")

test: $(INSTALLED)
	$(BIN)/python -m pytest -q

# Builds a wheel from the sdist and runs the sdist's tests on it, away from any source.
test-wheel:
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(PYTHON) -m venv "$$work/venv"; python="$$work/venv/bin/python"; \
	"$$python" -m pip install -q build; \
	"$$python" -m build --outdir "$$work" . > "$$work/log" 2>&1 || { cat "$$work/log"; exit 1; }; \
	cd "$$work"; "$$python" -m pip install -q "$$(ls *.whl)[test]" $(PINS); \
	tar xzf *.tar.gz --strip-components 1; rm -r fastw2v; \
	venv/bin/fastw2v --version; "$$python" -m pytest -q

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

$(INSTALLED): $(CYTHON) fastw2v/_kernels/simd.h setup.py pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[$(EXTRAS)]'
	touch $@
