"""Text to vectors, and the cross-encoder that may judge the best hits again. Both use fastembed."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from ..parsing.terms import SUBWORD

DEFAULT = "Xenova/all-MiniLM-L6-v2:onnx/model_quantized.onnx"
MAX_WORDS = 128
MAX_THREADS = 4
RERANKED_WORDS = 96

THREADS = min(MAX_THREADS, max(2, (os.cpu_count() or 2) // 2))


def vector_key(text: str) -> str:
    """Hashes embedder and text, but not the path, so that moved code is not embedded again."""
    return xxhash.xxh3_128_hexdigest(text.encode())


def _folder(name: str, models: Path) -> str:
    """Gives each model its own folder, or fastembed takes any file there for the one it wants."""
    return str(models / "embedders" / xxhash.xxh3_64_hexdigest(name.encode()))


def _prose(text: str, limit: int) -> str:
    """Strips punctuation, which would take half the tokens of a model trained on English."""
    return " ".join(SUBWORD.findall(text[: limit * 20])[:limit])


def is_downloaded(name: str, models: Path) -> bool:
    return any(Path(_folder(name, models)).rglob("*.onnx"))


class Embedder:
    def __init__(self, name: str, models: Path, offline: bool = False) -> None:
        """`name` is one of fastembed's own, or `repository:file.onnx` for a mean-pooled model."""
        os.environ["TQDM_DISABLE"] = "1"  # its bars would end up in the log
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        repository, _, file = name.partition(":")
        if file and all(known["model"] != name for known in TextEmbedding.list_supported_models()):
            source = ModelSource(hf=repository)
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, 0, file)
        # An arena would keep what the longest text needed, and saves no time.
        options: dict[str, Any] = {"local_files_only": offline, "enable_cpu_mem_arena": False}
        self._model = TextEmbedding(name, _folder(name, models), THREADS, cuda=False, **options)

    def embed(self, text: str) -> np.ndarray:
        """Embeds one text at a time, since a quantized model's output varies with the batch."""
        [vector] = self._model.embed([_prose(text, MAX_WORDS)])
        return vector.astype(np.float32)


class Reranker:
    def __init__(self, name: str, models: Path, offline: bool = False) -> None:
        """`name` is one of fastembed's own, or a folder with `model.onnx` and its tokenizer."""
        from fastembed.common.model_description import ModelSource
        from fastembed.rerank.cross_encoder import TextCrossEncoder

        options: dict[str, Any] = {"specific_model_path": name} if os.path.isdir(name) else {}
        if options:
            TextCrossEncoder.add_custom_model(name, ModelSource(hf=name), "model.onnx")
        options["local_files_only"] = offline
        self._model = TextCrossEncoder(name, _folder(name, models), THREADS, cuda=False, **options)

    def judge(self, question: str, texts: list[str]) -> np.ndarray:
        """How likely each text is to answer, in log odds."""
        documents = [_prose(text, RERANKED_WORDS) for text in texts]
        return np.array([*self._model.rerank(_prose(question, RERANKED_WORDS), documents, 1)])
