PYTHON ?= python3
BIN := .venv/bin
KERNEL_TESTS := $(addprefix tests/,_numerics bayes energy evolution games kernels linear neighbors \
	networks perceptrons recommend reinforcement sequences symbolic text trees vision \
	toolbox/test_model.py test_edited_models.py)
# `make test test-kernels` leaves these to the second target, so that they compile only once.
SKIPPED_TESTS := $(if $(filter test-kernels,$(MAKECMDGOALS)),$(KERNEL_TESTS))

.PHONY: book lab format test test-kernels check-site bench

book: .venv/book-ready
	$(BIN)/pregpu build $(PAGE)

lab: .venv/book-ready
	$(BIN)/pregpu lab

format: .venv/test-ready
	$(BIN)/ruff format .
	$(BIN)/python -m tests.page_style

test: .venv/test-ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n auto --dist loadfile $(addprefix --ignore=,$(SKIPPED_TESTS))

test-kernels: .venv/test-ready
	$(BIN)/python -m tests.vector_width -n auto --dist loadfile $(KERNEL_TESTS)

check-site: .venv/test-ready
	$(BIN)/pytest -n auto -m built_site tests/site

bench: .venv/bench-ready
	$(BIN)/python -m tests.benchmarks $(METHOD)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/book-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/%-ready: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/book-ready
