PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready
TRAINS := .venv/ready-to-train
OTHER := .venv-integrations
FLOORS := .venv-floors
PEERS := .venv-peers
PGX_GPU := .venv-pgx-gpu
OUT ?= runs/bench

# On Linux, PyPI's PyTorch brings gigabytes of CUDA libraries. `GPU=1` takes them with no GPU in sight.
GPU ?= $(shell nvidia-smi -L 2>/dev/null | grep ^GPU)
CPU_TORCH = $(if $(GPU),,$(if $(filter Linux,$(shell uname -s)),$(shell grep ^torch== constraints.txt)+cpu))
CPU_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: setup train test test-wheel test-extended test-slow test-install test-integrations test-floors test-ports lint docs bench benchmark gpu gpu-pack

setup: $(READY)

$(READY): EXTRAS := train,cuda,render,web,ray,openspiel,textarena,minari,jax,bench,dev
$(TRAINS): EXTRAS := train
$(READY) $(TRAINS): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@if [ -n "$(CPU_TORCH)" ]; then \
		echo "Found no GPU, so installing $(CPU_TORCH). For the CUDA build, delete .venv and add GPU=1."; \
		$(BIN)/pip install --quiet --no-deps $(CPU_TORCH) 2>/dev/null || \
		$(BIN)/pip install --quiet --no-deps $(CPU_TORCH) --index-url $(CPU_INDEX); \
	fi
	$(BIN)/pip install --quiet -c constraints.txt -e ".[$(EXTRAS)]"
	mkdir -p .venv/links
	ln -sfn ../../training .venv/links/bunny_training
	touch $@ $(TRAINS)

train: $(TRAINS)
	$(BIN)/bunny train dumb_bunny --minutes 2

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.venv/links $(BIN)/lint-imports --no-cache

docs: setup
	$(BIN)/mkdocs build --strict

test: setup
	$(MAKE) -j2 lint test-wheel docs
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

# Installs the built wheel into a new environment, and plays there.
test-wheel: setup
	$(BIN)/pytest -q tests/install -k test_the_wheel_plays

test-extended: test-slow test-install test-integrations test-floors

test-slow: setup
	$(BIN)/pytest -q -n 2 -m slow

# Installs a wheel, a source archive, a git URL and the docs' own pip lines, each into a new environment.
test-install: setup
	$(BIN)/pytest -q tests/install

# RLlib needs an older Gymnasium, and Tianshou an older filelock and pandas. The oldest PettingZoo goes here too.
$(OTHER)/ready: pyproject.toml constraints.txt examples/requirements.txt
	$(PYTHON) -m venv $(OTHER)
	grep -vE '^(filelock|gymnasium|pandas|pettingzoo)==' constraints.txt > $(OTHER)/constraints.txt
	$(OTHER)/bin/pip install --quiet -c $(OTHER)/constraints.txt -r examples/requirements.txt \
		-e ".[train,render]" hypothesis pytest
	touch $@

test-integrations: $(OTHER)/ready
	$(OTHER)/bin/pytest -q tests/integrations tests/envs tests/single_agent tests/examples/test_sb3_ppo.py \
		"tests/test_docs.py::test_every_block_runs[docs/libraries.md]"

# The lowest versions that pyproject.toml allows, but for PyTorch.
$(FLOORS)/ready: pyproject.toml tests/install/floors.py
	$(PYTHON) -m venv $(FLOORS)
	$(PYTHON) tests/install/floors.py > $(FLOORS)/requirements.txt
	$(FLOORS)/bin/pip install --quiet --no-compile -r $(FLOORS)/requirements.txt
	touch $@

test-floors: $(FLOORS)/ready
	rm -rf $(FLOORS)/links
	mkdir -p $(FLOORS)/links/bunny_training
	ln -s $(CURDIR)/training/* $(CURDIR)/configs $(FLOORS)/links/bunny_training
	PYTHONPATH=$(CURDIR):$(CURDIR)/$(FLOORS)/links $(FLOORS)/bin/pytest -q $$(cat tests/install/floors.txt)

# Plays the wheel on other platforms. ON picks one: python, arm, nehalem or windows.
test-ports: setup
	$(BIN)/pytest -v -s tests/ports -k "$(ON)"

# EnvPool brings the assets of all its games, so the two large peers stay out of .venv.
$(PEERS)/ready:
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet envpool==1.2.5 pgx==2.6.0 jax==0.10.2
	touch $@

bench: setup $(PEERS)/ready
	$(BIN)/bunny bench --part all --pgx $(PEERS)/bin/python --envpool $(PEERS)/bin/python --out $(OUT)

$(PGX_GPU)/ready:
	$(PYTHON) -m venv $(PGX_GPU)
	$(PGX_GPU)/bin/pip install --quiet pgx==2.6.0 "jax[cuda12]==0.10.2"
	touch $@

# On a machine with an NVIDIA GPU: the tests that need one, and then the speed beside Pgx's.
gpu: setup $(PGX_GPU)/ready
	$(BIN)/python -c "import torch; torch.zeros(1, device='cuda')"
	NUMBA_BOUNDSCHECK=0 $(BIN)/pytest -q -m gpu
	$(BIN)/python -m benchmarks.gpu --pgx $(PGX_GPU)/bin/python --out $(OUT)

# What a GPU machine with no network lacks. docs/gpu.md says how to use it there.
gpu-pack: setup
	$(BIN)/python benchmarks/gpu_node.py pack dist/gpu-node.tar.xz

# Every published result, and the shipped policies. It takes hours.
benchmark:
	$(MAKE) bench OUT=benchmarks/results
	$(BIN)/python -m benchmarks.measure
	$(BIN)/python -m benchmarks.playtests
	$(BIN)/python -m benchmarks.balance
