# `make demo` and `make test` set up what they need. GPU=yes or GPU= overrules the detection.
PYTHON ?= python3
VENV ?= .venv
GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)
DATASETS ?= datasets

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
TORCH := $(shell grep -o 'torch==[0-9.]*' pyproject.toml)
READY := $(VENV)/ready-$(if $(GPU),gpu,cpu)

.PHONY: demo setup test lint model benchmarks ablation

demo: $(READY)
	$(BIN)/qindex build data/sample.csv --index sample --replace
	$(BIN)/qindex query "كيف اطبخ الأرز؟" --index sample -k 3

setup: $(READY)

# faiss-cpu and faiss-gpu write the same files, so one must go before the other comes.
$(READY): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	rm -f $(VENV)/ready-*
	$(PIP) --quiet uninstall --yes torch faiss-cpu faiss-gpu
ifeq ($(GPU),)
	$(PIP) install --no-deps --retries 1 --extra-index-url https://download.pytorch.org/whl/cpu $(TORCH)
endif
	$(PIP) install --editable '.[all,dev]'
ifneq ($(GPU),)
	$(PIP) uninstall --yes faiss-cpu
	$(PIP) install faiss-gpu
endif
	touch $@

test: $(READY)
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
