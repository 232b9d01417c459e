PYTHON ?= python3
BIN := .venv/bin
TUNE = $(BIN)/expert tune --from-zero

ifneq ($(shell command -v uv),)
VENV := uv venv --quiet --seed --allow-existing --python $(PYTHON) .venv
INSTALL := uv pip install --quiet --python $(BIN)/python --constraint constraints.txt
else
VENV := $(PYTHON) -m venv .venv
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
endif

.PHONY: demo test test-slow lint benchmarks weights picture vsix

demo: .venv/base
	$(BIN)/expert explain tictactoe x...o...x --agent knowledge/tictactoe/perfect.clp

# The tests start many processes, which should not each compile the source or take every core.
PYTEST = $(BIN)/python -m compileall -q expert agents && OPENBLAS_NUM_THREADS=1 \
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal -q -rs

test: .venv/dev
	$(PYTEST) -m "not slow"

test-slow: .venv/dev
	$(PYTEST) -m slow

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict expert agents
	$(BIN)/lint-imports
	$(BIN)/expert fmt --check knowledge examples

weights: .venv/dev
	mkdir -p tuned
	$(TUNE) openspiel:othello --agent examples/othello/master.clp --out tuned/othello.clp --seconds 480 --games 100
	$(TUNE) connect4 --agent master --out tuned/connect4.clp --seconds 150 --against alphabeta:depth=4 --opening 4
	$(TUNE) quarto --agent master --out tuned/quarto.clp --seconds 150 --against alphabeta:depth=4 --opening 0 --method gradient
	$(TUNE) examples/hanabi/hanabi.py:Hanabi --agent conventions --out tuned/hanabi.clp --seconds 420 --method matches

benchmarks: .venv/dev
	$(INSTALL) --editable ".[benchmarks]"
	for each in bridge explain lookahead embedding live arena solvers connect4 learners suggest self_play parsers programs editor hanabi masters search; do $(BIN)/python benchmarks/$$each.py || exit; done

picture: .venv/dev
	$(BIN)/python docs/picture.py

vsix:
	cd editors/vscode && npm install --no-audit --no-fund && npm run package -- --out expert-clips.vsix

.venv/base: pyproject.toml constraints.txt
	$(VENV)
	$(INSTALL) --editable ".[solver]"
	touch $@

.venv/dev: .venv/base
	$(INSTALL) --editable ".[dev]"
	touch $@
