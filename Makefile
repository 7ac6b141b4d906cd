PYTHON_VERSION := $(shell cat .python-version)
HAS_VERSION := -c 'import sys; sys.exit("%d.%d" % sys.version_info[:2] != "$(PYTHON_VERSION)")'
# The first interpreter of that version: on PATH, or installed by uv or pyenv.
PYTHON ?= $(shell for python in python$(PYTHON_VERSION) python3 \
	"$$(uv python find --system $(PYTHON_VERSION) 2>/dev/null)" \
	"$$(pyenv prefix $(PYTHON_VERSION) 2>/dev/null)/bin/python"; \
	do "$$python" $(HAS_VERSION) 2>/dev/null && echo "$$python" && break; done)
MISSING_PYTHON = Python $(PYTHON_VERSION) is required: install it (for example, `uv python install $(PYTHON_VERSION)`) or set PYTHON=/path/to/python$(PYTHON_VERSION)
VALID_PYTHON = $(if $(shell "$(PYTHON)" $(HAS_VERSION) 2>/dev/null && echo valid),"$(PYTHON)",$(error $(MISSING_PYTHON)))
BIN := .venv/bin
INSTALL := -m pip install --quiet --constraint constraints.txt
RADAR_WEIGHTS := src/slickscope/radar/weights
HYPERSPECTRAL_WEIGHTS := src/slickscope/hyperspectral/weights
STAGED_MODEL := dist/staged-model.zip

.PHONY: demo test faults installs bench models constraints

demo: .venv/base
	$(BIN)/slickscope demo -o demo-output --overwrite

test: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q src  # for the tests' child processes
	$(BIN)/pytest

# Kills every writing command, including the slow ones, KILLS times each: more than `make test`.
faults: .venv/all
	KILLS=$(or $(KILLS),8) $(BIN)/pytest tests/robustness/test_fault_injection.py

# Installs a wheel, and the last commit by its git URL, outside the checkout, and tests each extra.
installs:
	PYTHON=$(VALID_PYTHON) tests/installs.sh

# Prints the tables of docs/benchmarks.md. ONLY="speed ngo" selects sections.
# TQDM_DISABLE turns off mealpy's progress bar, which would count toward its measured time.
bench: .venv/all .venv-peers/all
	$(BIN)/python $(INSTALL) --editable ".[bench]"
	TQDM_DISABLE=1 $(BIN)/python -m benchmarks $(ONLY)

# $(call train_model,SENSOR,OUTPUT_PATH,OPTIONS) replaces OUTPUT_PATH only if training succeeds.
# `--overwrite` cannot do this, because it rejects a model whose card has no digests.
define train_model
rm -f $(STAGED_MODEL)
$(BIN)/slickscope $(1) train -o $(STAGED_MODEL) $(3)
mv $(STAGED_MODEL) $(2)
endef

# Retrains the bundled models, on simulated data only.
models: .venv/all
	$(call train_model,radar,$(RADAR_WEIGHTS)/marine.zip,--simulated 4000 --minutes 60)
	$(call train_model,radar,$(RADAR_WEIGHTS)/paper.zip,--simulated 2400 --minutes 36 --method paper)
	$(call train_model,radar,$(RADAR_WEIGHTS)/map.zip,--simulated 6000 --minutes 4 --geometry map)
	$(call train_model,hyperspectral,$(HYPERSPECTRAL_WEIGHTS)/label-free.zip,--simulated 9000)

constraints: .venv/all
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

# An environment of another Python version, or whose interpreter is missing, is rebuilt.
ifeq ($(shell $(BIN)/python $(HAS_VERSION) 2>/dev/null && echo valid),)
.PHONY: .venv/pyvenv.cfg
endif
.venv/pyvenv.cfg:
	$(VALID_PYTHON) -m venv --clear .venv

.venv/base: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/all: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python $(INSTALL) --editable ".[train,app,cluster,dev]"
	touch $@ .venv/base

# A separate environment keeps the peers' dependencies out of .venv and constraints.txt.
.venv-peers/all: benchmarks/peers/requirements.txt
	$(VALID_PYTHON) -m venv --clear .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement benchmarks/peers/requirements.txt
	touch $@
