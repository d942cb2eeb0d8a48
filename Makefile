# `make demo` and `make test` set up what they need. GPU=yes or GPU= overrules the detection.
PYTHON ?= python3
VENV ?= .venv
GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes)
DATASETS ?= datasets
# Without a GPU: the release that the tests run with, from where its CPU build is kept.
CPU_TORCH ?= --extra-index-url https://download.pytorch.org/whl/cpu torch==2.13.0

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --disable-pip-version-check --quiet
PLAIN := $(VENV)/ready-plain
READY := $(VENV)/ready-$(if $(GPU),gpu,cpu)
NODE_READY := node_modules/ready

.PHONY: demo setup test lint model q2q-model fast-model benchmarks gpu paper

demo: $(PLAIN)
	$(BIN)/qindex build data/sample.csv --index sample --replace
	$(BIN)/qindex query "كيف اطبخ الأرز؟" --index sample -k 3

setup: $(READY)

# faiss-cpu and faiss-gpu write the same files, so one must go before the other comes.
$(PLAIN): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(PIP) --quiet uninstall --yes faiss-gpu
	$(PIP) install --editable .
	touch $@

$(READY): $(PLAIN)
	rm -f $(VENV)/ready-cpu $(VENV)/ready-gpu
	$(PIP) --quiet uninstall --yes torch faiss-gpu
ifeq ($(GPU),)
	$(PIP) install --no-deps --retries 1 $(CPU_TORCH)
endif
	$(PIP) install --editable '.[all,dev]'
ifneq ($(GPU),)
	$(PIP) uninstall --yes faiss-cpu
	$(PIP) install faiss-gpu
endif
	touch $@

$(NODE_READY): package.json package-lock.json
	npm ci --no-audit --no-fund
	touch $@

# A process for each core, with one thread each. A file's tests stay together, as they share servers.
test: $(READY) $(if $(shell command -v npm),$(NODE_READY))
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(READY) $(NODE_READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	node_modules/.bin/biome ci --error-on-warnings

# The rest needs the public data sets in DATASETS. docs/benchmarks.md lists them.
DEV := --dev models/data/dev/desk.csv --dev models/data/dev/patients.csv \
	--dev $(DATASETS)/trivia/train.csv --dev $(DATASETS)/people/sts2016_dev.csv \
	--dev $(DATASETS)/people/stackfaq_dev.csv
UNSEEN := --exclude $(DATASETS)/q2q/unseen_test.csv --exclude $(DATASETS)/trivia/test.csv \
	--exclude models/data/unseen.csv
SHIP = mkdir -p qindex/pretrained/$(1) && \
	cp $(addprefix models/$(1)/,CARD.md model.json weights.safetensors) qindex/pretrained/$(1) && \
	cat $(2) >> qindex/pretrained/$(1)/CARD.md

models/data: data/join.py $(wildcard data/*.csv data/groups/*/*.csv) | $(READY)
	$(BIN)/python data/join.py $(DATASETS) $@
	touch $@

TRAIN := data/groups/train data/messages/train models/data/train
# For a model that has a teacher.
TAUGHT := $(TRAIN) data/posts/train models/data/unlabelled.csv
NO_Q2Q := $(UNSEEN) --exclude $(DATASETS)/q2q/unseen_dev.csv

models/teacher/model.json: | models/data
	$(BIN)/qindex train $(TRAIN) --epochs 2 $(DEV) $(NO_Q2Q) --out models/teacher --replace

model: models/data models/teacher/model.json
	$(BIN)/qindex train $(TAUGHT) --recipe student --from models/teacher \
		$(DEV) $(NO_Q2Q) --out models/open --replace
	$(call SHIP,open,data/cards/open.md)

q2q-model: models/data
	$(BIN)/qindex train $(DATASETS)/q2q/unseen_train.csv models/data/replay.csv --from open --epochs 2 \
		--dev $(DATASETS)/q2q/unseen_dev.csv $(DEV) $(UNSEEN) --out models/q2q --replace
	$(call SHIP,q2q,data/cards/q2q.md)

# It cannot tell a help desk's near misses apart, and to fit it to those would flatten all its scores.
fast-model: models/data
	$(BIN)/qindex train $(TAUGHT) --recipe fast \
		--dev $(DATASETS)/trivia/train.csv --dev $(DATASETS)/people/sts2016_dev.csv \
		--dev $(DATASETS)/people/stackfaq_dev.csv $(NO_Q2Q) --out models/fast --replace
	$(call SHIP,fast,data/cards/open.md)

models/fine-tuned/model.safetensors: models/data
	$(BIN)/python -m benchmarks.fine_tune $(DATASETS)

benchmarks: $(READY) models/fine-tuned/model.safetensors
	$(BIN)/python -m benchmarks.quality $(DATASETS)
	$(BIN)/python -m benchmarks.sites $(DATASETS)
	$(BIN)/python -m benchmarks.overlap
	$(BIN)/python -m benchmarks.adaptation $(DATASETS)
	$(BIN)/python -m benchmarks.agreement $(DATASETS)
	$(BIN)/python -m benchmarks.speed $(DATASETS) --rounds 5
	$(BIN)/python -m benchmarks.int8_rate $(DATASETS)
	$(BIN)/python -m benchmarks.dedup $(DATASETS)
	$(BIN)/python -m benchmarks.kills
	$(BIN)/python -m benchmarks.moderation
	$(BIN)/python -m benchmarks.unanswered $(DATASETS)
	$(BIN)/python -m benchmarks.scale $(DATASETS)
	$(BIN)/python -m benchmarks.review indexes/benchmarks/default-100000
	$(BIN)/python -m benchmarks.upkeep $(DATASETS)
	$(BIN)/python -m benchmarks.fast $(DATASETS)
	$(BIN)/python -m benchmarks.stores $(DATASETS)
	$(BIN)/python -m benchmarks.serving $(DATASETS)
	$(BIN)/python -m benchmarks.soak $(DATASETS)

gpu: $(READY)
	$(BIN)/pytest -m gpu
	$(BIN)/python -m benchmarks.agreement $(DATASETS)
	$(BIN)/python -m benchmarks.gpu $(DATASETS)

paper: $(READY)
	$(BIN)/python -m benchmarks.paper $(DATASETS)
