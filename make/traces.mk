# `traces`, against a real service and real instrumentors in an environment of their own.

.PHONY: test-traces

test-traces: $(VENV)/.test .venv-traces/.installed
	TURNGATE_TRACES_PYTHON=$(abspath .venv-traces/bin/python) \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_traces.py

.venv-traces/.installed: tests/heavy/traced_service/requirements.txt
	$(PYTHON) -m venv .venv-traces
	.venv-traces/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@
