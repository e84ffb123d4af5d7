# Shorthands for Linux and macOS. `python -m builder` does the first five anywhere.
PYTHON ?= python3
BIN := .venv/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))

.PHONY: demo test install wheel wheels test-all lint format reference from-conda-forge page-tools lint-page

demo install wheel wheels:
	$(PYTHON) -m builder $@

test:
	$(PYTHON) -m builder test $(ARGS)

test-all: install .tools/peers/installed from-conda-forge page-tools
	$(PYTHON) -m builder wheels
	$(BIN)/python -m pytest --numprocesses auto $(ARGS)

lint: install lint-page from-conda-forge
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict harness builder
	for rules in fixtures/*/rules.py; do $(BIN)/mypy --strict $$rules || exit; done
	$(BIN)/lint-imports
	$(BIN)/python .ci/house.py
	$(if $(CONDA),.tools/actionlint/bin/actionlint)

format: install
	$(BIN)/ruff check --fix
	$(BIN)/ruff format
	$(MAKE) lint-page FIX=--write

reference:
	$(BIN)/python -m docs.generate

# Other evaluation tools, against which exports and imports are tested. Only the schemas of
# Every Eval Ever are used, and they do not need the Python that its package asks for.
.tools/peers/installed: tests/peers.txt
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

ifeq ($(CONDA),)
from-conda-forge:
	@echo "No micromamba or conda: there is no Ollama, llama-server, actionlint or emulated Python."
else
from-conda-forge: $(addprefix .tools/,ollama servers actionlint windows aarch64)
endif
CREATE = $(CONDA) create --yes --quiet --override-channels --channel conda-forge --prefix $(CURDIR)/$@

# Two environments, because Ollama crashes if it finds llama.cpp's copy of ggml beside its own.
.tools/ollama:
	$(CREATE) 'ollama=0.24.0=cpu*'

.tools/servers:
	$(CREATE) 'llama.cpp=9222=cpu*'

.tools/actionlint:
	$(CREATE) actionlint

# Other systems' own Pythons, for Wine and qemu-user. On Windows, 3.12 needs calls that Wine 8 lacks.
.tools/windows:
	$(CREATE) --platform win-64 python=3.11

.tools/aarch64:
	$(CREATE) --platform linux-aarch64 python=3.12 libstdcxx
