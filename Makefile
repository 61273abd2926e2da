# Every target makes its own environment, and rebuilds the kernel if it is stale. `make help` lists them.

PYTHON ?= python3
VENV ?= .venv
ARGS ?=
SIMD ?=

BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet --no-compile
APT := $(if $(filter 0,$(shell id -u)),,sudo) apt-get -qq
WEALD := $(VENV)/has-weald
TESTS := $(WEALD) $(VENV)/has-extras $(VENV)/group-test
KERNEL_TESTS := tests/kernel tests/explanation $(wildcard tests/test_pitfalls_*.py)
FASHION := /usr/share/datasets/fashion-mnist
LETTER := /usr/lib/R/site-library/mlbench
FUZZ_SECONDS ?= 120

.PHONY: help demo test test-scikit-learn test-browser test-clang test-aarch64 test-cross test-lowest test-wheel \
	lint format docs bench bench-accuracy benchmark fuzz sanitize sanitize-address sanitize-thread clean

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1|/p' Makefile | awk -F'|' '{printf "make %-16s %s\n", $$1, $$2}'

demo: $(if $(wildcard $(WEALD)),$(WEALD),$(VENV)/has-native-weald)  ## compare the methods on the spam table, and write spam-report.html
	$(BIN)/weald demo --report spam-report.html

test: $(TESTS)  ## run the tests; ARGS go to pytest
	$(BIN)/pytest -n auto --maxprocesses 4 --ignore tests/browser $(ARGS)

SCIKIT_LEARN_TESTS := tree.tests.test_tree ensemble._hist_gradient_boosting.tests.test_gradient_boosting \
	$(addprefix ensemble.tests.test_,forest bagging weight_boosting voting)

test-scikit-learn: $(TESTS)  ## run scikit-learn's own tests on weald's classes, to see where they differ
	-$(BIN)/python -m pytest -p tests.swapped_in -W default --tb=line --pyargs $(addprefix sklearn.,$(SCIKIT_LEARN_TESTS)) $(ARGS)

test-browser: $(TESTS) $(VENV)/group-browser  ## open the report in headless Chromium
	command -v chromium || { $(APT) update && $(APT) install -y chromium; }
	$(BIN)/pytest tests/browser $(ARGS)

lint: $(WEALD) $(VENV)/has-extras $(VENV)/group-lint  ## check style, types and layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/clang-format --dry-run --Werror $(shell find kernel -name '*.?pp')
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/group-lint  ## format the Python and the C++
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(shell find kernel -name '*.?pp')

docs: $(WEALD) $(VENV)/has-extras $(VENV)/group-docs  ## build the manual in site/
	$(BIN)/mkdocs build --strict

clean:  ## remove the environments and all that was built
	rm -rf .venv .venv-* build dist site

# Benchmarks. The peers get an environment of their own for each Python.

BENCH_VENV = .venv-bench-$(shell $(PYTHON) -c 'import sys; print(sys.implementation.cache_tag)')

bench: | $(FASHION) $(LETTER)  ## time weald beside its peers; try PYTHON=python3.13 ARGS=--help
	@$(MAKE) --no-print-directory VENV=$(BENCH_VENV) MODULE=speed benchmark

bench-accuracy:  ## score every library's defaults on real tables; ARGS may name a folder of more
	@$(MAKE) --no-print-directory VENV=$(BENCH_VENV) MODULE=accuracy benchmark

benchmark: $(WEALD) $(VENV)/group-bench
	@$(BIN)/python -m benchmarks.$(MODULE) $(ARGS)

$(FASHION):
	$(APT) update && $(APT) install -y dataset-fashion-mnist

$(LETTER):
	$(APT) update && $(APT) install -y --no-install-recommends r-cran-mlbench

# Other compilers, processors and installations.

WIDEST = $(shell $(BIN)/python -c 'from weald import _kernel; print(_kernel.path)')
other_build = WEALD_SIMD=$(2) bash .ci/other-build $(BIN)/python $(1) $(KERNEL_TESTS)

test-clang: $(TESTS)  ## run the kernel's tests on a build by clang; SIMD=avx2 builds that path alone
	CXX=clang++ $(call other_build,clang,$(SIMD)) $(ARGS)

test-aarch64: $(TESTS)  ## cross-compile for Arm and run the kernel's tests under qemu (Debian)
	bash .ci/aarch64 $(BIN)/python $(ARGS)

test-cross: $(VENV)/group-cross  ## check that the kernel compiles for Windows and macOS
	bash .ci/cross $(BIN)/python

# Old libraries call what their own newest dependencies deprecate, and old scikit-learn sees no names in Polars 2.
test-lowest: $(VENV)/group-package  ## run the tests with the lowest stated dependencies
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --no-deps --resolution lowest-direct -o build/lowest.txt
	echo 'polars<2' >> build/lowest.txt
	PIP_CONSTRAINT=$(abspath build/lowest.txt) $(MAKE) VENV=.venv-lowest ARGS='-W ignore::DeprecationWarning $(ARGS)' test

test-wheel: $(VENV)/group-package  ## build dist/, and run the wheel's demo in a bare environment
	rm -rf dist
	$(BIN)/python -m build
	bash .ci/try-install $(BIN)/python $(CURDIR)/dist/*.whl

# Sanitizers and fuzzers. Python is not built with a sanitizer, so its runtime is preloaded, and with it the C++
# library, whose exceptions it intercepts. A sanitizer reports on the real standard error, hence --capture=sys.

sanitize: sanitize-address sanitize-thread  ## run the kernel's tests under the sanitizers (g++ on Linux)

sanitized = CXXFLAGS="-fsanitize=$(1) -fno-sanitize-recover=all -O1 -g1 -Wno-maybe-uninitialized" SKBUILD_CMAKE_BUILD_TYPE=Debug \
	RUN_WITH="$(3) LD_PRELOAD=$$($(CXX) -print-file-name=lib$(2).so):$$($(CXX) -print-file-name=libstdc++.so)" \
	$(call other_build,$(2),$(4)) --capture=sys -m 'not native' $(ARGS)

sanitize-address: $(TESTS)
	$(call sanitized,address -fsanitize=undefined,asan,env ASAN_OPTIONS=detect_leaks=0,$(or $(SIMD),$(WIDEST)))

# The thread sanitizer needs a fixed layout of memory. Every path shares out its work alike, so one will do.
# It is slow, and Polars crashes at import under it, so it runs only the tests closest to the kernel.
sanitize-thread: KERNEL_TESTS := tests/kernel tests/explanation/test_shapley_kernel.py tests/test_pitfalls_numbers.py
sanitize-thread: $(TESTS)
	$(call sanitized,thread,tsan,setarch -R env TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1,baseline)

fuzz: $(TESTS) $(VENV)/group-fuzz  ## fuzz the readers of models and of tables, for FUZZ_SECONDS each
	for fuzzer in fuzz/*.py; do $(BIN)/python $$fuzzer -max_total_time=$(FUZZ_SECONDS) $(ARGS) || exit; done

# The environment. Each of these files records a finished step.

$(VENV)/has-pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("weald needs Python 3.11+: set PYTHON.")'
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	@touch $@

$(VENV)/group-%: pyproject.toml $(VENV)/has-pip
	$(PIP) --group $*
	@touch $@

EDITABLE := $(PIP) --no-build-isolation --config-settings build-dir=$(VENV)/kernel --editable

KERNEL := $(VENV)/group-build CMakeLists.txt $(shell find kernel)

$(WEALD): $(KERNEL)
	@echo "Building the kernel for every instruction set. The first time takes a few minutes."
	$(EDITABLE) . --config-settings cmake.define.WEALD_SIMD=
	@touch $@

$(VENV)/has-native-weald: $(KERNEL)
	@echo "Building the kernel for this processor. The first time takes a minute or two."
	$(EDITABLE) . --config-settings cmake.define.WEALD_SIMD=native
	@touch $@

$(VENV)/has-extras: pyproject.toml | $(WEALD)
	$(EDITABLE) '.[dask,onnx]'
	@touch $@

.NOTPARALLEL:
