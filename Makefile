PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
BENCHMARKS ?= replay accuracy curve search symbols cost restore saves splice chat fidelity \
	keys edits.far guest limits secrets soak
VSCODE := editors/vscode
PACKAGES := $(VSCODE)/node_modules/.installed
# The vision code is a good part of llama.cpp's build, and Warmline has no use for it.
export CMAKE_ARGS := -DLLAVA_BUILD=OFF $(CMAKE_ARGS)
export OPENBLAS_NUM_THREADS := 1

.PHONY: install demo test check bench vsix dist tools pin

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing. The first time, compiling llama.cpp takes about eight minutes on two cores."
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

demo: install
	@$(BIN)/python -m bench.demo "$(REPO)"

# Where Python is told to write no bytecode, each of hundreds of processes would compile the source.
test: install
	$(BIN)/python -m compileall -q assist daemon index kvcache lsp
	$(BIN)/pytest

check: install $(PACKAGES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/basedpyright
	cd $(VSCODE) && npm run --silent check

bench: install
	set -e; for name in $(BENCHMARKS); do $(BIN)/python -m bench.$$name; done

$(PACKAGES): $(VSCODE)/package-lock.json
	cd $(VSCODE) && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

# The copy beside its source goes into the wheel, for `warmline setup vscode`.
vsix: $(VSCODE)/warmline.vsix
	mkdir -p dist && cp $< dist/

$(VSCODE)/warmline.vsix: $(PACKAGES) $(wildcard $(addprefix $(VSCODE)/,\
		*.json *.md *.mjs media/* src/*.ts src/view/*.ts))
	cd $(VSCODE) && npm run --silent package

dist: install vsix
	$(BIN)/python -m build

# Neovim, Helix, VS Code and llama-server, for the editor tests and the benchmarks.
tools: .tools/.installed .tools/code/.installed .tools/helix/.installed

.tools/helix/.installed: | .tools/.installed
	micromamba create --yes --quiet --prefix ./.tools/helix --override-channels \
		--channel conda-forge helix
	touch $@

.tools/code/.installed: | .tools/.installed
	micromamba create --yes --quiet --prefix ./.tools/code --override-channels \
		--channel conda-forge "code-server=4.114"
	touch $@

.tools/.installed:
	micromamba create --yes --quiet --prefix ./.tools --override-channels --channel conda-forge \
		"nvim=0.12" "llama.cpp=9222=cpu*"
	touch $@

# Records the versions in .venv as those used for development.
pin:
	$(BIN)/python -m pip list --format=freeze --exclude warmline --exclude pip \
		--exclude setuptools > constraints.txt
