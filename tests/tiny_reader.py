"""A model in the reader's format, small enough to write for a test, and with one opinion.

It finds that everything follows, unless the premise or the hypothesis has one of `DOUBTS`.
"""

import json

import numpy as np
from safetensors.numpy import save_file

DOUBTS = ("no", "not", "rejected", "rather")
_WIDTH = 4


def write_tiny_reader(folder):
    folder.mkdir()
    words = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", *DOUBTS]
    vocabulary = {word: number for number, word in enumerate(words)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
    }
    config = {
        "num_attention_heads": 1,
        "num_hidden_layers": 1,
        "layer_norm_eps": 1e-7,
        "max_position_embeddings": 512,
        "position_buckets": 4,
        "label2id": {"entailment": 0},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    save_file(_weights(words), folder / "model.safetensors")
    return folder


def _weights(words):
    """Attention is even, so any doubt reaches the first token, where the classifier looks."""
    layer, nothing = "deberta.encoder.layer.0", np.zeros((_WIDTH, _WIDTH))
    matrices = {
        f"{layer}.attention.self.query_proj": nothing,
        f"{layer}.attention.self.key_proj": nothing,
        f"{layer}.attention.self.value_proj": np.diag([0, 0, 1000, 1000]),
        f"{layer}.attention.output.dense": np.eye(_WIDTH),
        f"{layer}.intermediate.dense": nothing,
        f"{layer}.output.dense": nothing,
        "pooler.dense": np.eye(_WIDTH),
        "classifier": np.array([[5, 0, -50, 0], [0, 0, 0, 0]]),
    }
    norms = [
        "deberta.embeddings",
        "deberta.encoder",
        f"{layer}.attention.output",
        f"{layer}.output",
    ]
    matrices |= {f"{name}.LayerNorm": np.ones(_WIDTH) for name in norms}
    weights = {f"{name}.weight": matrix for name, matrix in matrices.items()}
    weights |= {f"{name}.bias": np.zeros(len(matrix)) for name, matrix in matrices.items()}
    weights["deberta.encoder.rel_embeddings.weight"] = np.zeros((8, _WIDTH))
    weights["deberta.embeddings.word_embeddings.weight"] = np.array(
        [[0, 0, 1, -1] if word in DOUBTS else [1, -1, 0, 0] for word in words]
    )
    return {name: values.astype(np.float16) for name, values in weights.items()}
