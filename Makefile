# Pass options on with ARGS, as in: make ensemble ARGS='--protocol paper'
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
GRID := alpha=0.5,0.75,0.9 C=0,2.5,5,10

.PHONY: demo install sweep ensemble report ui test test-cluster lint bench accuracy

demo: $(READY)
	$(BIN)/python -m src.run -m $(GRID)
	$(BIN)/asdsweep ensemble

install: $(READY)

sweep: $(READY)
	$(BIN)/python -m src.run -m $(if $(findstring sweep=,$(ARGS)),,$(GRID)) $(ARGS)

ensemble report ui: $(READY)
	$(BIN)/asdsweep $@ $(ARGS)

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile $(ARGS)

test-cluster: $(READY)
	$(BIN)/pytest tests/cluster $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(READY)
	$(BIN)/python benchmarks/training.py $(ARGS)
	$(if $(ARGS),,$(BIN)/python benchmarks/commands.py)
	$(if $(ARGS),,$(BIN)/python benchmarks/long_files.py)

accuracy: $(READY)
	$(BIN)/python benchmarks/accuracy.py $(ARGS)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
