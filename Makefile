PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --constraint constraints.txt
INSTALL := $(PIP) --quiet
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

# Only the parts of llama.cpp that the engine uses. On a Mac, METAL=ON keeps the GPU.
METAL ?= OFF
export CMAKE_ARGS += -DLLAVA_BUILD=OFF -DHARNESS_METAL=$(METAL) \
	"-DCMAKE_PROJECT_llama.cpp_INCLUDE=$(CURDIR)/harness/backends/llama/build.cmake"

.PHONY: demo test lint format servers page-tools lint-page

demo: .venv/installed-llama
	$(BIN)/harness run payment-verification --out $(RUN)
	$(BIN)/harness verify $(RUN)
demo: RUN := results/payment-verification/demo-$(shell date -u +%Y%m%d-%H%M%S)

test: .venv/installed-dev .tools/peers/installed servers page-tools
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/installed-dev lint-page
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict harness
	for rules in fixtures/*/rules.py; do $(BIN)/mypy --strict $$rules || exit; done
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	$(MAKE) lint-page FIX=--write

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("harness needs Python 3.11 or later: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

# llama-cpp-python comes first and not quietly, so that pip shows its size and that it is at work.
.venv/installed-llama: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time, this downloads llama-cpp-python (79 MB) and about"
	@echo "150 MB of other packages, and compiles llama.cpp for a few minutes."
	@echo "The first run of a model then downloads its weights: 726 MB for make demo."
	$(PIP) --no-deps llama-cpp-python
	$(INSTALL) --editable '.[llama,parquet]'
	touch $@

.venv/installed-dev: .venv/installed-llama
	$(INSTALL) --editable '.[llama,parquet,sign,cluster,dev]'
	touch $@

# Other evaluation tools, against which exports and imports are tested. Only the schemas of
# Every Eval Ever are used, and they do not need the Python that its package asks for.
.tools/peers/installed: tests/peers.txt | $(BIN)/python
	$(PYTHON) -m venv .tools/peers
	.tools/peers/bin/python -m pip install --quiet --requirement $<
	.tools/peers/bin/python -m pip install --quiet --no-deps --ignore-requires-python every-eval-ever==0.3.0
	touch $@

# The explorer's linter, type checker and accessibility rules. The page itself needs no package.
PAGE := harness/publish/explorer
PAGE_BIN := $(CURDIR)/.tools/page/node_modules/.bin
ifeq ($(shell command -v npm),)
page-tools lint-page:
	@echo "No npm: the explorer is not linted, type-checked or tested for accessibility."
else
page-tools: .tools/page/installed
lint-page: page-tools
	cd $(PAGE) && $(PAGE_BIN)/biome check --error-on-warnings $(FIX)
	$(PAGE_BIN)/tsc --project $(PAGE)
endif

.tools/page/installed: tests/page-tools.txt
	npm install --prefix $(@D) --no-package-lock --no-save --no-audit --no-fund --ignore-scripts $$(grep -v '^#' $<)
	touch $@

# Two environments, because Ollama crashes if it finds llama.cpp's copy of ggml beside its own.
ifeq ($(CONDA),)
servers:
	@echo "No micromamba or conda: the server tests need ollama and llama-server on PATH."
else
servers: .tools/ollama/bin/ollama .tools/servers/bin/llama-server
endif
FROM_CONDA_FORGE := $(CONDA) create --yes --quiet --override-channels --channel conda-forge

.tools/ollama/bin/ollama:
	$(FROM_CONDA_FORGE) --prefix $(CURDIR)/.tools/ollama 'ollama=0.24.0=cpu*'

.tools/servers/bin/llama-server:
	$(FROM_CONDA_FORGE) --prefix $(CURDIR)/.tools/servers 'llama.cpp=9222=cpu*'
