PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint notebooks

demo: $(VENV)/.runtime
	$(BIN)/zoo demo

test: $(VENV)/.tools
	$(BIN)/python -m pytest -n 2

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: $(VENV)/.tools
	TF_CPP_MIN_LOG_LEVEL=3 TF_ENABLE_ONEDNN_OPTS=0 $(BIN)/jupyter execute --inplace notebooks/*.ipynb

$(VENV)/.runtime: setup.cfg constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.tools: $(VENV)/.runtime
	$(INSTALL) ".[onnx,litert,test]"
	touch $@
