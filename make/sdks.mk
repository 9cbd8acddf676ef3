# The replies, spans and model requests of further SDKs, with the real libraries. Needs npm.

.PHONY: test-sdks

SDK_AGENTS := tests/heavy/other_sdks

test-sdks: $(VENV)/.test .venv-sdks/.installed
	TURNGATE_SDKS=$(abspath .venv-sdks) \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_other_sdks.py

.venv-sdks/.installed: $(SDK_AGENTS)/requirements.txt $(SDK_AGENTS)/package.json
	$(PYTHON) -m venv .venv-sdks
	.venv-sdks/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	cp $(SDK_AGENTS)/package.json .venv-sdks
	npm install --prefix .venv-sdks --no-audit --no-fund --no-package-lock --ignore-scripts --loglevel error
	@touch $@
