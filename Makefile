PYTHON ?= python3
CONDA := $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name) 2>/dev/null)))
CONDA_CREATE = $(CONDA) create --yes --quiet --override-channels --channel conda-forge
export PATH := $(CURDIR)/.venv/bin:$(CURDIR)/.tools/bin:$(PATH):$(CURDIR)/.tools/demo/bin

.PHONY: demo demo-tools lab check test lint bench search charts tools docs recordings node-recordings

demo: .venv/.product demo-tools
	@gitgen demo

# The demo's render check needs Helm and kustomize. The demo runs without them too, and then says so.
demo-tools:
ifneq ($(CONDA),)
	@command -v helm >/dev/null && { command -v kustomize || command -v kubectl; } >/dev/null || { \
	  echo "Fetching Helm and kustomize from conda-forge."; \
	  rm -rf .tools/demo; \
	  $(CONDA_CREATE) --prefix "$(CURDIR)/.tools/demo" $(shell grep -E '^(kubernetes-helm|kustomize)=' tests/tools.txt) \
	    || { rm -rf .tools/demo; echo "That failed, so the demo goes on without them."; }; }
endif

# The example on a real API server, Argo CD and Gitea, until Ctrl-C.
lab: .venv/.development tools
	@python -m tests.lab

# All that needs no server.
check: lint tools
	pytest -n 3 tests/unit tests/cli $(ARGS)

# For a few chosen tests xdist keeps only its first workers, which would leave a lane with none.
test:
	$(MAKE) --jobs=2 --no-print-directory lint tools
	pytest --dist loadgroup $(if $(ARGS),-n 3 $(ARGS),-n 5 -p tests.support.lanes)

lint: .venv/.development
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache --no-logo

# These two would otherwise skip their tests for want of a program, and pass with nothing tried.
search charts: export CI = true

# A long search of the orders of commands, with a new seed each time.
search: .venv/.development tools
	SEARCH_STEPS=30 SEARCH_EXAMPLES=$(or $(EXAMPLES),500) SEARCH_SEED=$(or $(SEED),$(shell date +%s)) pytest tests/cli/test_sequences.py

# Many more generated charts, from a new seed each time.
charts: .venv/.development tools
	CHARTS_EXAMPLES=$(or $(EXAMPLES),500) CHARTS_SEED=$(or $(SEED),$(shell date +%s)) pytest tests/cli/test_generated_charts.py -k is_whole -s --runxfail

bench: .venv/.development tools
	python -m tests.bench $(ARGS)

# The parts of the docs that are made from the program, and the JSON Schema.
docs: .venv/.development tools
	python -m tests.support.generate_docs

# The demo's snapshots, the records of its earlier nights, and the picture of its report.
recordings: .venv/.development tools
	python -m tests.support.record_demo
	$(MAKE) docs

# What a real kubelet writes, for the tests that run without one.
node-recordings: .venv/.development tools
	python -m tests.support.node.record

.venv/.product: pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	touch $@

.venv/.development: pyproject.toml
	test -x .venv/bin/python || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable '.[dev]'
	touch .venv/.product $@

ifeq ($(CONDA),)
tools:
	@echo "No micromamba, mamba or conda on PATH: tests that need Helm or a real server will be skipped."
	@echo "Install one of the three, and make test fetches the rest from conda-forge."
else
tools: .tools/.installed

.tools/.installed: tests/tools.txt
	rm -rf .tools
	$(CONDA_CREATE) --prefix $(CURDIR)/.tools $(shell grep = $<)
	@# Gitea brings a git that takes nearly twice as long to start as Debian's, and the tests start 100,000.
	rm -f .tools/bin/git
	touch $@
endif
