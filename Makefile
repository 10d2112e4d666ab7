# The interpreter of .python-version if it is installed, else the default one.
PINNED_PYTHON := python$(shell cat .python-version)
PYTHON ?= $(shell $(PINNED_PYTHON) -V >/dev/null 2>&1 && echo $(PINNED_PYTHON) || echo python3)
BIN := .venv/bin
EXTRAS := ja,ko,spm,neural,translate,bivert,mib,ray,testsets
SMALL_MODEL := sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
BUILD_INPUTS := pyproject.toml setup.py constraints.txt $(wildcard src/mtgauge/kernels/*.py)
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
# No target may succeed, or look fast, because of an earlier run's scores.
export MTGAUGE_NO_CACHE := 1

.PHONY: demo test lint bench fuzz api-reference constraints

demo: .venv/lexical
	for pair in en-zh en-th; do \
	  $(BIN)/mtgauge score examples/$$pair/sys/*.txt -r examples/$$pair/ref.txt -m lexical && echo || exit; \
	done
	@$(MAKE) --no-print-directory .venv/neural
	$(BIN)/mtgauge compare examples/en-de/sys/*.txt -r examples/en-de/ref.txt -s examples/en-de/src.txt -l en-de \
	  -m bleu,chrf,ter,semantic -o semantic.model=$(SMALL_MODEL) --report demo-report.html
	@echo "Open demo-report.html in a browser."

test: .venv/development
	$(BIN)/pytest

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The lexical benchmark. docs/benchmarks.md has the commands of the others.
bench: .venv/development
	$(BIN)/python benchmarks/lexical.py

# The kernels' tests on a copy built with bounds checks and AddressSanitizer (Linux, GCC).
fuzz: .venv/development
	MTGAUGE_CHECKED=1 $(BIN)/python setup.py --quiet build --build-base build/checked --build-lib build/checked/lib
	PYTHONPATH=build/checked/lib PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	  LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
	  $(BIN)/pytest tests/metrics/lexical tests/stats tests/filtering tests/checks tests/corpus/formats/test_po.py \
	    tests/corpus/test_resegment* tests/scoring/test_off_target.py tests/studies/test_rerank.py -k "not model"

api-reference: .venv/development
	$(BIN)/python scripts/build_api_reference.py

# PyTorch pins its CUDA packages itself, and they differ by platform.
constraints: .venv/development
	$(BIN)/python -m pip freeze --exclude-editable | sed -E 's/\+cpu$$//; /^(cuda-|nvidia-|triton=)/d' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/lexical: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Installing mtgauge and compiling its kernels."
	$(INSTALL) --quiet --editable .
	touch $@

.venv/neural: $(BUILD_INPUTS) | $(BIN)/python
	@echo "Installing PyTorch for the model metrics. This downloads up to 3 GB."
	$(INSTALL) --editable ".[neural]"
	touch $@

.venv/development: $(BUILD_INPUTS) | $(BIN)/python
	$(INSTALL) --group dev --editable ".[$(EXTRAS)]"
	touch $@ .venv/lexical .venv/neural
