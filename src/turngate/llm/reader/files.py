"""Which model the reader is, and where its files come from."""

import os
import sys
from pathlib import Path

MODEL = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
REVISION = "8e7e5af5983a0ddb1a5b45a38b129ab69e2258e8"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
# Saved verdicts are reused only from the same source.
SOURCE = f"reader:{MODEL}@{REVISION[:7]}:prompts-4"


def model_folder() -> Path:
    """`TURNGATE_READER`, or else Hugging Face's cache, once the files are in it."""
    if named := os.environ.get("TURNGATE_READER"):
        folder = Path(named).expanduser()
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise FileNotFoundError(f"TURNGATE_READER is {folder}, which has no {missing[0]}")
        return folder
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not isinstance(try_to_load_from_cache(MODEL, FILES[-1], revision=REVISION), str):
        print(f"Downloading the reader, {MODEL} (378 MB). This is needed once.", file=sys.stderr)
    # For a commit's hash, a file that is in the cache costs no request.
    paths = [hf_hub_download(MODEL, name, revision=REVISION) for name in FILES]
    return Path(paths[0]).parent
