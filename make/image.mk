# Builds the Dockerfile and runs it as the runner would. It needs a Docker engine or, as root,
# buildah and debootstrap, which make a base image without a registry.
# ENGINE=docker or ENGINE=buildah chooses.
.PHONY: image

image: $(VENV)/.test
	$(BIN)/python -m pytest -m heavy --quiet --capture=no tests/heavy/test_image.py
