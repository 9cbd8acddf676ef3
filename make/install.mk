# Installs the wheel and the git repository as a user would, and an agent's requirements as the
# action does. It needs a package index.
.PHONY: test-install

test-install: $(VENV)/.test
	$(BIN)/python -m pytest --quiet -m heavy tests/heavy/test_install.py tests/heavy/test_requirements.py
