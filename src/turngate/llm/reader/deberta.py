"""The forward pass of a DeBERTa-v3 classifier, on NumPy.

PyTorch would add gigabytes to every installation for the sake of these few matrix products.
`make test-reader` compares the scores with those of the transformers library.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import Tokenizer

Array = NDArray[np.float32]

_WORDS = "deberta.embeddings.word_embeddings.weight"
_START, _END = 1, 2
# Abramowitz and Stegun's formula 7.1.26, since NumPy has no error function.
_ERF_SCALE = 0.3275911
_ERF_TERMS = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592)


class EntailmentModel:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_text("utf-8"))
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._entailment = config["label2id"]["entailment"]
        self._longest: int = config["max_position_embeddings"]
        # tokenizers 1.0 added a compiling step, and transformers holds many users to an older one.
        tokenizer: Any = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

        path = folder / "model.safetensors"
        with safe_open(path, "numpy") as file:
            # The vocabulary is half of the model. It stays on disk, and is read a row at a time.
            names = [name for name in file.keys() if name != _WORDS]  # noqa: SIM118
            self._weights = {name: file.get_tensor(name).astype(np.float32) for name in names}
        on_disk: Any = safe_open(path, "numpy")
        self._words = on_disk.get_slice(_WORDS)

        self._layers = [f"deberta.encoder.layer.{n}" for n in range(config["num_hidden_layers"])]
        self._buckets = _distance_buckets(self._longest, config["position_buckets"])
        distances = self._weights["deberta.encoder.rel_embeddings.weight"]
        distances = self._norm(distances, "deberta.encoder.LayerNorm")
        # These depend on no input, and would cost more than all the rest for a short text.
        self._distances = {
            layer: [
                self._project(distances, layer, part).swapaxes(1, 2) for part in ("query", "key")
            ]
            for layer in self._layers
        }

    def length(self, text: str) -> int:
        return len(self._own_tokens(text))

    def entailment(self, premise: str, hypothesis: str) -> float:
        """How likely it is that the hypothesis follows from the premise."""
        rows = [self._words[token : token + 1] for token in self._tokens(premise, hypothesis)]
        state = self._norm(np.concatenate(rows).astype(np.float32), "deberta.embeddings.LayerNorm")
        for layer in self._layers:
            attended = self._dense(self._attend(state, layer), f"{layer}.attention.output.dense")
            state = self._norm(state + attended, f"{layer}.attention.output.LayerNorm")
            inner = _gelu(self._dense(state, f"{layer}.intermediate.dense"))
            outer = self._dense(inner, f"{layer}.output.dense")
            state = self._norm(state + outer, f"{layer}.output.LayerNorm")
        pooled = _gelu(self._dense(state[0], "pooler.dense"))
        return float(_softmax(self._dense(pooled, "classifier"))[self._entailment])

    def _tokens(self, premise: str, hypothesis: str) -> list[int]:
        """What the model has no room for is cut from the ends, and from the premise first."""
        second = self._own_tokens(hypothesis)[: self._longest // 2]
        first = self._own_tokens(premise)[: self._longest - len(second) - 3]
        return [_START, *first, _END, *second, _END]

    def _own_tokens(self, text: str) -> list[int]:
        """Without the marks of a start or an end, which a reply could spell out as `[SEP]`."""
        return [token for token in self._tokenizer.encode(text).ids if token not in (_START, _END)]

    def _attend(self, state: Array, layer: str) -> Array:
        """Disentangled attention: word to word, word to distance, and distance to word."""
        query, key, value = (self._project(state, layer, p) for p in ("query", "key", "value"))
        places = np.arange(len(state))
        bucket = self._buckets[places[:, None] - places + self._longest]
        # A short text uses few of the distances.
        nearest, farthest = bucket.min(), bucket.max()
        by_query, by_key = (each[..., nearest : farthest + 1] for each in self._distances[layer])
        scores = query @ key.swapaxes(1, 2)
        scores += (query @ by_key)[:, places[:, None], bucket - nearest]
        scores += (key @ by_query)[:, places, bucket - nearest]
        mixed = _softmax(scores / (3 * query.shape[-1]) ** 0.5) @ value
        return mixed.swapaxes(0, 1).reshape(state.shape)

    def _project(self, state: Array, layer: str, part: str) -> Array:
        projected = self._dense(state, f"{layer}.attention.self.{part}_proj")
        return projected.reshape(len(state), self._heads, -1).swapaxes(0, 1)

    def _dense(self, state: Array, name: str) -> Array:
        result: Array = state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return result

    def _norm(self, state: Array, name: str) -> Array:
        centred = state - state.mean(-1, keepdims=True)
        scaled = centred / np.sqrt(centred.var(-1, keepdims=True) + self._epsilon)
        result: Array = scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]
        return result


def _distance_buckets(longest: int, buckets: int) -> NDArray[np.int64]:
    """The embedding of each distance from `-longest` up. Far ones share, on a logarithmic scale."""
    distance, exact = np.arange(-longest, longest + 1), buckets // 2
    ratio = np.log(np.maximum(abs(distance), exact) / exact) / np.log((longest - 1) / exact)
    far = np.sign(distance) * (np.ceil(ratio * (exact - 1)) + exact)
    bucket = np.where(abs(distance) <= exact, distance, far) + buckets
    return bucket.clip(0, 2 * buckets - 1).astype(np.int64)


def _gelu(values: Array) -> Array:
    size = abs(values) * 0.5**0.5
    step = 1 / (1 + _ERF_SCALE * size)
    series = np.zeros_like(values)
    for term in _ERF_TERMS:
        series += term
        series *= step
    erf = 1 - series * np.exp(-size * size)
    result: Array = (values + abs(values) * erf) / 2
    return result


def _softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(-1, keepdims=True))
    result: Array = powers / powers.sum(-1, keepdims=True)
    return result
