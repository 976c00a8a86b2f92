"""Inline completion: prediction, confidence, shaping and warming."""

from functools import partial

from ...index import released

__getattr__ = partial(released, __name__)
