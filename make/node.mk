# The Node example of the command agent. Needs Node.js 18 or later on PATH.

.PHONY: test-node

test-node: $(VENV)/.test
	$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_node.py
