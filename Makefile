# `make run` and `make test` set up all that they need first.

PYTHON ?= python3
BIN := .venv/bin
MEMEX := $(BIN)/memex

.PHONY: run stack test lint bench lock bytecode

run: .venv/run.done bytecode
	@scripts/system-packages run
	@echo 'For the memex command in another terminal: export PATH="$(CURDIR)/$(BIN):$$PATH"'
	@exec $(MEMEX) serve

stack: .venv/run.done bytecode
	@scripts/system-packages run
	@exec $(MEMEX) serve --stack

test: lint bytecode
	@scripts/system-packages test
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# One of them: make bench BENCH=ingest
BENCH ?= ingest budgets ocr stack web related flux graphs loader interfaces scale soak
bench: .venv/dev.done bytecode
	@scripts/system-packages bench
	@for each in $(BENCH); do $(BIN)/python -m benchmarks.$$each || exit; done

lock: .venv/dev.done
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate pyproject.toml -o constraints.txt

# Where Python may not write it by itself, every command would compile memex anew.
bytecode: | $(BIN)/pip
	@$(BIN)/python -m compileall -q memex

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "memex needs Python 3.11 or newer: make PYTHON=python3.12 ..."; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/system-packages venv
	$(PYTHON) -m venv .venv

.venv/run.done: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing memex and its libraries. The first time, this takes a minute or so."
	@$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/dev.done: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/run.done
