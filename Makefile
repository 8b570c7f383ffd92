PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
LOWEST := .venv/lowest
AGENTS ?= claude-code codex opencode copilot gemini-cli pi hermes openclaw
MORE_AGENTS ?= $(HOME)/.cache/more-agents

.PHONY: run demo test test-lowest test-live lint bench soak kills agents

run: $(READY)
	@exec $(BIN)/lessond run

demo: $(READY)
	@$(BIN)/lessond demo

test: $(READY)
	$(BIN)/pytest -q -n 2

# Each dependency at the lower bound that pyproject.toml gives it. TESTS= picks some of the tests.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	$(PYTHON) -c 'import tomllib; p = tomllib.load(open("pyproject.toml", "rb"))["project"]; \
		print(*p["dependencies"], *p["optional-dependencies"]["mcp"], sep="\n")' \
		| sed 's/>=/==/' > $(LOWEST)/requirements.txt
	$(LOWEST)/bin/pip install --quiet --disable-pip-version-check \
		-r $(LOWEST)/requirements.txt -e . hypothesis pytest
	$(LOWEST)/bin/pytest -q $(TESTS)

test-live: $(READY)
	@test -n "$(URL)" || { echo "Usage: make test-live URL=http://127.0.0.1:8080 [MODEL=name]" >&2; exit 2; }
	$(BIN)/pytest -q tests/live --model-url="$(URL)" --model-name="$(MODEL)"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m benchmarks.ingest
	$(BIN)/python -m benchmarks.latency
	$(BIN)/python -m benchmarks.startup
	$(BIN)/python -m benchmarks.repeats
	$(BIN)/python -m benchmarks.habits
	$(BIN)/python -m benchmarks.understanding
	$(BIN)/python -m benchmarks.redaction
	$(BIN)/python -m benchmarks.memory_search
	$(BIN)/python -m benchmarks.scoring
	$(BIN)/python -m benchmarks.evolution

soak: $(READY)
	$(BIN)/python -m benchmarks.soak

kills: $(READY)
	$(BIN)/python -m benchmarks.kills $(KILLS)

# The real agents, each in a fresh home, against a scripted model on loopback.
agents: $(READY)
	benchmarks/real_agents/install.sh $(MORE_AGENTS)
	@status=0; for agent in $(AGENTS); do home=$$(mktemp -d); \
		PATH="$(MORE_AGENTS)/bin:$$PATH" LIMIT=3600 ../shared/tools/real-agents/run $$home \
			$(BIN)/python -m benchmarks.real_agents $$agent || status=1; rm -rf $$home; \
	done; exit $$status

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lessond needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	@touch $@
