PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: demo quick test lint soak kafka weights

demo: .venv/has-product  ## Show the bundled sample chat as threads
	@$(BIN)/unsnarl threads unsnarl/sample.jsonl

test: .venv/has-everything  ## Run the tests; one whose server is missing skips and says why
	$(BIN)/python -m pytest

quick: .venv/has-everything  ## Run the tests that need no server and no training, in about a minute
	$(BIN)/python -m pytest -q -m "not server and not training and not slow"

lint: .venv/has-everything  ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/has-everything  ## Run the fault tests at length
	UNSNARL_SOAK=1 $(BIN)/python -m pytest tests/streams/test_faults.py

kafka: .venv/has-kafka  ## Run a one-node Apache Kafka on 127.0.0.1:9092; needs Java 17 and Maven
	$(BIN)/python -m deploy.local_kafka

weights: .venv/has-recipes  ## Rebuild the shipped weights, or some: make weights DATA=FOLDER [MODELS="topic reply"]
	$(if $(DATA),,$(error give DATA=FOLDER; docs/data.md says what it holds))
	$(BIN)/python -m recipes $(DATA) $(MODELS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv." >&2
	@$(INSTALL) . >&2
	@touch $@

.venv/has-kafka: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[kafka]'
	@touch $@ .venv/has-product

.venv/has-recipes: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[torch,recipes]'
	@touch $@ .venv/has-product

.venv/has-everything: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[kafka,torch,discord,irc,matrix,qq,slack,telegram,dev]'
	@touch $@ .venv/has-product .venv/has-kafka
