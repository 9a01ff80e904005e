# Each target sets up .venv and then runs plain commands. Without make, see book/manual/building.md.
PYTHON ?= $(if $(filter Windows_NT,$(OS)),python,python3)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# The build and the tests start Python some hundred times, and each would compile bmem again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book serve course test lab lock

book: .venv/installed-book
	$(BIN)/bmem book

serve: book
	$(BIN)/bmem serve

course: .venv/installed-course
	$(BIN)/bmem course

test: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lab: .venv/installed-lab
	$(BIN)/bmem lab

# Versions already locked stay, unless UPGRADE=--upgrade. Each build of torch chooses its own CUDA packages.
# Beside JupyterLab, a later jsonschema takes seconds to import.
lock: .venv/created
	$(BIN)/python -m pip install uv
	printf 'torch==2.13.0\njsonschema<4.25\n' | $(BIN)/uv pip compile pyproject.toml --extra dev --constraint - $(UPGRADE) --quiet \
		--universal --python-version 3.11 --no-annotate --custom-compile-command "make lock" -o requirements.lock
	grep -Ev '^(cuda|nvidia|triton)' requirements.lock > .venv/lock && mv .venv/lock requirements.lock

.venv/created:
	@$(PYTHON) -c "import sys; sys.exit(0 if (3, 11) <= sys.version_info[:2] <= (3, 14) else 'the lock has wheels for Python 3.11 to 3.14: try make PYTHON=python3.12')"
	$(PYTHON) -m venv .venv
	@touch $@

.venv/installed-%: pyproject.toml requirements.lock | .venv/created
	@echo "Installing bmem[$*] into .venv. The first time, this takes a few minutes."
	$(BIN)/python -m pip install --constraint requirements.lock --editable ".[$*]"
	@touch $@
