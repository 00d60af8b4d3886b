PYTHON ?= python$(shell cat .python-version)
SLICER_PYTHON ?= PYENV_VERSION=3.12 python3.12
INSTALL := python -m pip install --quiet --constraint constraints.txt --editable

# The library runs on the newest Python and libraries, and the modules on Slicer's
BIN := .venv/bin
SLICER_BIN := .venv-slicer/bin
INSTALLED := .venv/.installed
READY := .venv/.ready .venv-slicer/.ready
IN_SLICER := Testing/colonkit_slicer

.PHONY: preview demo test test-library lint benchmark peers

demo: $(INSTALLED)
	$(BIN)/colonkit demo -o demo-output

preview: .venv-slicer/.ready
	$(SLICER_BIN)/python -m Testing.host $(SCAN)

# Idle threads of BLAS and OpenMP spin, and would take the cores from the tests
test: export OPENBLAS_NUM_THREADS = 1
test: export OMP_WAIT_POLICY = passive
test: .venv/.ready
	$(MAKE) --jobs 2 test-library lint
	$(SLICER_BIN)/pytest -n 2 $(IN_SLICER)

test-library: .venv/.ready
	$(BIN)/pytest -n 2 --ignore $(IN_SLICER)

benchmark: $(READY)
	$(BIN)/python -m compileall -q colonkit
	$(SLICER_BIN)/python -m compileall -q colonkit colonkit_slicer
	$(BIN)/python -m benchmarks.speed $(ARGS)

# Apart from the others, since vmtk needs its own vtk
peers:
	$(SLICER_PYTHON) -m venv build/peers
	build/peers/bin/python -m pip install --quiet --editable ".[benchmark]"

# Types are checked against Slicer's libraries, which are the oldest that the code must run on
lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(SLICER_BIN)/mypy

# The library alone, so that the demo does not wait for the tools of the tests
$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv --clear .venv
	$(BIN)/$(INSTALL) .
	$(BIN)/python -m compileall -q colonkit
	touch $@

.venv/.ready: $(INSTALLED)
	$(BIN)/$(INSTALL) ".[test]"
	touch $@

.venv-slicer/.ready: pyproject.toml constraints.txt
	$(SLICER_PYTHON) -m venv .venv-slicer
	$(SLICER_BIN)/$(INSTALL) ".[host,test]"
	$(SLICER_BIN)/python -m compileall -q colonkit colonkit_slicer
	touch $@
