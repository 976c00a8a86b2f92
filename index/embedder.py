"""Text to vectors, with fastembed."""

import os
from pathlib import Path

import numpy as np
import xxhash

MODEL = "Xenova/all-MiniLM-L6-v2"
MODEL_FILE = "onnx/model_quantized.onnx"
DIMENSIONS = 384
MAX_CHARACTERS = 1000  # about the 256 tokens that the model was trained on
MAX_THREADS = 4


def vector_key(text: str) -> str:
    """Independent of the path, so that moved or renamed code is not embedded again."""
    return xxhash.xxh3_128_hexdigest(f"{MODEL} {MODEL_FILE} {MAX_CHARACTERS}\n{text}".encode())


class Embedder:
    def __init__(self, models: Path) -> None:
        os.environ["TQDM_DISABLE"] = "1"  # its bars would end up in the log
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        if all(known["model"] != MODEL for known in TextEmbedding.list_supported_models()):
            TextEmbedding.add_custom_model(
                MODEL, PoolingType.MEAN, True, ModelSource(hf=MODEL), DIMENSIONS, MODEL_FILE
            )
        threads = min(MAX_THREADS, max(2, (os.cpu_count() or 2) // 2))
        self._model = TextEmbedding(MODEL, str(models / "embedders"), threads, cuda=False)

    def embed(self, text: str) -> np.ndarray:
        """One text at a time: the quantized model's output varies with the rest of a batch."""
        [vector] = self._model.embed([" ".join(text.split())[:MAX_CHARACTERS]])
        return vector.astype(np.float32)
