# The actions and workflows, checked against GitHub's own descriptions. See also image.mk.

OPENAPI := .tools/openapi/node_modules/@octokit/openapi
ACTIONLINT ?= $(or $(shell command -v actionlint),.tools/actionlint/bin/actionlint)
CHECK_JSONSCHEMA := .tools/check-jsonschema/bin/check-jsonschema
UV := .tools/uv/bin/uv

.PHONY: test-openapi test-workflows test-host lock

# Needs npm.
test-openapi: $(VENV)/.test $(OPENAPI)/package.json
	TURNGATE_OPENAPI=$(abspath $(OPENAPI))/generated \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_openapi.py

# Needs actionlint on PATH, or micromamba to fetch it.
test-workflows: $(VENV)/.test $(ACTIONLINT) $(CHECK_JSONSCHEMA)
	PATH="$(abspath $(dir $(ACTIONLINT))):$(abspath $(dir $(CHECK_JSONSCHEMA))):$$PATH" \
		$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_workflows.py

# Needs a package index. HOST_PYTHON chooses the interpreter that setup-python would provide.
test-host: $(VENV)/.test
	$(BIN)/python -m pytest -m heavy --quiet tests/heavy/test_host_action.py

# What both actions install. It keeps the pinned versions, unless given UPGRADE=1.
lock: $(UV)
	$(UV) pip compile pyproject.toml --quiet --universal --python-version 3.11 --generate-hashes \
		--no-header --no-annotate $(if $(UPGRADE),--upgrade) --output-file requirements.lock

$(OPENAPI)/package.json:
	npm install --silent --no-save --prefix .tools/openapi @octokit/openapi@24.0.0

.tools/actionlint/bin/actionlint:
	micromamba create --yes --quiet --prefix $(abspath .tools/actionlint) --channel conda-forge \
		actionlint shellcheck

$(CHECK_JSONSCHEMA) $(UV):
	$(PYTHON) -m venv .tools/$(@F)
	$(@D)/python -m pip install --quiet --disable-pip-version-check $(@F)

.PHONY: bench-history

bench-history: $(VENV)/.package
	$(BIN)/python benchmarks/history.py
