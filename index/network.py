"""Runs the small fitted networks that rank hits and judge suggestions."""

import json
from functools import cache
from pathlib import Path

import numpy as np


def score(layers: list[np.ndarray], features: np.ndarray) -> np.ndarray:
    """The last row of each layer is its bias."""
    for layer in layers[:-1]:
        features = np.maximum(features @ layer[:-1] + layer[-1], 0)
    return (features @ layers[-1][:-1] + layers[-1][-1])[..., 0]


@cache
def load(file: Path) -> list[np.ndarray]:
    return [np.array(layer, np.float32) for layer in json.loads(file.read_bytes())]
