"""What the user has asked to be remembered, and its database."""

from functools import partial

from ...index import released

__getattr__ = partial(released, __name__)
