"""Exports the served cross-encoder, which has no ONNX file: `python -m bench.export`.

It is a six-layer BERT, so the graph is written out here rather than traced with PyTorch.
"""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

from .support import corpus

MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.weights, self.nodes, self.constants = weights, [], []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def linear(self, x: str, name: str) -> str:
        product = self.op("MatMul", x, self.weights[f"{name}.weight"].T)
        return self.op("Add", product, self.weights[f"{name}.bias"])

    def norm(self, a: str, b: str, name: str) -> str:
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return self.op("LayerNormalization", self.op("Add", a, b), scale, bias, epsilon=1e-12)

    def _constant(self, value: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
        return self.constants[-1].name


def _model(weights: dict[str, np.ndarray], config: dict[str, Any]) -> onnx.ModelProto:
    """For batches of one, which have no padding to mask."""
    g, heads = _Graph(weights), config["num_attention_heads"]
    places = g.op("Sub", g.op("CumSum", "attention_mask", np.array(1)), np.array(1))
    word, kind, place = (
        g.op("Gather", weights[f"bert.embeddings.{name}_embeddings.weight"], ids)
        for name, ids in {
            "word": "input_ids",
            "token_type": "token_type_ids",
            "position": places,
        }.items()
    )
    x = g.norm(g.op("Add", word, kind), place, "bert.embeddings")
    for i in range(config["num_hidden_layers"]):
        at = f"bert.encoder.layer.{i}"
        parts = (g.linear(x, f"{at}.attention.self.{part}") for part in ("query", "key", "value"))
        q, k, v = (g.op("Reshape", part, np.array([0, 0, heads, -1])) for part in parts)
        q, v = (g.op("Transpose", part, perm=[0, 2, 1, 3]) for part in (q, v))
        scores = g.op("MatMul", q, g.op("Transpose", k, perm=[0, 2, 3, 1]))
        scale = np.array((config["hidden_size"] / heads) ** -0.5, np.float32)
        mixed = g.op("MatMul", g.op("Softmax", g.op("Mul", scores, scale)), v)
        mixed = g.op("Reshape", g.op("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))
        x = g.norm(x, g.linear(mixed, f"{at}.attention.output.dense"), f"{at}.attention.output")
        inner = g.op("Gelu", g.linear(x, f"{at}.intermediate.dense"))
        x = g.norm(x, g.linear(inner, f"{at}.output.dense"), f"{at}.output")
    first = g.op("Gather", x, np.array(0), axis=1)
    logits = g.linear(g.op("Tanh", g.linear(first, "bert.pooler.dense")), "classifier")
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, ["batch", "tokens"])
        for name in ("input_ids", "attention_mask", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, ["batch", 1])
    graph = helper.make_graph(g.nodes, "cross-encoder", inputs, [output], g.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)


def export() -> Path:
    """The folder to give as the setting `reranker`."""
    folder = corpus.CACHE / "cross-encoder"
    if not (folder / "model.onnx").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for file in FILES:
            shutil.copyfile(hf_hub_download(MODEL, file), folder / file)
        weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
        model = _model(weights, json.loads((folder / "config.json").read_bytes()))
        quantize_dynamic(model, folder / "model.onnx", ["MatMul"], per_channel=True)
    return folder


if __name__ == "__main__":
    print(export())
