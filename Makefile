# Each target sets up what it needs in $(VENV). It takes Python 3.11 or later and a C++20 compiler.

PYTHON ?= python3
VENV ?= .venv
BUILD ?= build/release
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
CPP := $(shell find cpp -name '*.cpp' -o -name '*.hpp' -o -name '*.h')
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo docs test lint format sanitize sanitize-threads bench clean
.NOTPARALLEL:

demo: $(VENV)/has-core
	$(BIN)/python docs/demo.py demo

test: $(VENV)/has-test
	@$(TEST_ENV) $(BIN)/python -c "import kinsens._testing" # or its tests would be skipped
	$(TEST_ENV) $(BIN)/python -m pytest -q $(ARGS)

lint: $(VENV)/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	@$(BIN)/clang-format --dry-run --Werror $(CPP)
	$(BIN)/mypy
	$(BIN)/stubtest --mypy-config-file pyproject.toml kinsens._core
	$(BIN)/lint-imports --no-cache
	@# clang-tidy takes each file by itself, from a build that is only configured.
	@$(BIN)/cmake -S . -B build/lint -G Ninja -DKINSENS_UNITY=OFF -DKINSENS_TESTING=ON --log-level=ERROR \
	  -DKINSENS_SUNDIALS_WHEEL_DIR=$(abspath $(BUILD))/sundials -DPython_EXECUTABLE=$(abspath $(BIN))/python >/dev/null
	@echo $(filter %.cpp,$(CPP)) | xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet -p build/lint

format: $(VENV)/has-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	@$(BIN)/clang-format -i $(CPP)

docs: $(VENV)/has-docs
	rm -rf build/site
	$(BIN)/python -m sphinx -q -W -E -c docs/site -d build/doctrees . build/site

bench: $(VENV)/has-bench
	$(BIN)/python bench/suite.py $(ARGS)

# Python is not instrumented, so a sanitizer's run-time is loaded ahead of it, with the C++ library whose
# exceptions it intercepts. This takes GCC on Linux. Reports go to standard error, which pytest must leave alone.
sanitized = $(MAKE) test VENV=build/$(1)/venv BUILD=build/$(1)/core SANITIZE=$(2) ARGS='--timeout=3000 --capture=sys $(3)' \
  TEST_ENV='LD_PRELOAD="$(shell $(CXX) -print-file-name=lib$(1).so) $(shell $(CXX) -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0 TSAN_OPTIONS=halt_on_error=1 OPENBLAS_NUM_THREADS=1 setarch -R'

sanitize:
	$(call sanitized,asan,address$(comma)undefined,$(ARGS))

sanitize-threads:
	$(call sanitized,tsan,thread,$(or $(ARGS),-k thread))

clean:
	rm -rf build demo dist .venv

# The tools live in the environment, not in pip's temporary one, so that the build folder stays valid.
# A dependency that comes only as source, as fides does, is then built there too, by a setuptools that makes wheels.
$(VENV)/has-tools: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("kinsens needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	@$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("$<", "rb"))["build-system"]["requires"], sep="\n")' > $@.txt
	$(PIP) cmake ninja 'setuptools>=70.1' -r $@.txt
	@touch $@

# An editable install with one extra: changes to Python count at once, and changes to C++ bring make here again.
$(VENV)/has-core $(VENV)/has-test $(VENV)/has-docs $(VENV)/has-dev $(VENV)/has-bench: $(VENV)/has-%: \
  $(VENV)/has-tools CMakeLists.txt $(wildcard cmake/*) $(CPP)
	@echo "Installing kinsens into $(VENV). The first build takes a few minutes."
	$(PIP) --no-build-isolation -C build-dir=$(BUILD) -C build.tool-args=-j$(JOBS) -C install.strip=false \
	  -C cmake.define.KINSENS_SANITIZE=$(SANITIZE) -C cmake.define.KINSENS_TESTING=ON -e '.$(filter-out [core],[$*])'
	@touch $@ $(VENV)/has-core $(if $(filter dev,$*),$(VENV)/has-test $(VENV)/has-docs)

comma := ,
