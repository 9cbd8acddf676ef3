# Control trials with npm, tsx, uv, pip and hatch-vcs. Needs Node.js and the package indexes.

.PHONY: test-controls

test-controls: $(VENV)/.test $(UV)
	PATH="$(abspath $(dir $(UV))):$$PATH" \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_controls.py
