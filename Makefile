PYTHON ?= python3
BIN := .venv/bin
OUT ?= outputs/quickstart
BENCHMARKS ?= epoch_speed job_time stacked_draws predict_speed tune_speed sweep_speed report_scale csv_scale
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

ifneq ($(wildcard ../shared/data),)
export ZOO_DATA_MIRROR ?= $(abspath ../shared/data)
endif

.PHONY: setup driver run test lint bench

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The tests measure kernels on PoCL. The system's is preferred: PyPI's cannot build for newer CPUs.
driver: setup
	@if $(BIN)/zoo measure --list-devices 2>/dev/null | grep -qiE 'pocl|portable computing'; then :; \
	elif command -v apt-get >/dev/null; then \
		$(SUDO) apt-get update -qq && \
		$(SUDO) apt-get install -qq -y --no-install-recommends pocl-opencl-icd; \
	else $(BIN)/python -m pip install --quiet 'pyopencl[pocl]'; fi

run: setup
	$(BIN)/zoo predict examples/gemm.cl --global 4096x4096 --wgsize 16x16 --arg n=4096 --transfer 192M \
		--devices rtx4090,i9-13900k --explain
	$(BIN)/zoo tune examples/tiled_gemm.yaml --devices rtx4090
	$(BIN)/zoo task=devmap datamodule=starter split=application -m \
		model=fusion,ggnn_cdfg,ggnn_ast,forest,aux_only,static,random out=$(OUT)
	$(BIN)/zoo report $(OUT) --format html --output $(OUT)/report.html

test: driver
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p zoo

bench: setup
	@status=0; for name in $(BENCHMARKS); do \
		printf '\n== %s\n' $$name; $(BIN)/python benchmarks/$$name.py || status=1; \
	done; exit $$status
