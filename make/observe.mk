# Observing and reusing model traffic, with real agents in an environment of their own. Needs npm.

OBSERVED_AGENTS := tests/heavy/observed_agents
OBSERVED_NODE := .tools/observed-agents

.PHONY: test-observe

test-observe: $(VENV)/.test .venv-observe/.installed $(OBSERVED_NODE)/.installed
	TURNGATE_OBSERVE_PYTHON=$(abspath .venv-observe/bin/python) \
		TURNGATE_OBSERVE_NODE_MODULES=$(abspath $(OBSERVED_NODE)/node_modules) \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_observed_agents.py

.venv-observe/.installed: $(OBSERVED_AGENTS)/requirements.txt
	$(PYTHON) -m venv .venv-observe
	.venv-observe/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(OBSERVED_NODE)/.installed: $(OBSERVED_AGENTS)/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	npm install --silent --no-package-lock --prefix $(@D)
	@touch $@
