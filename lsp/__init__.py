"""The protocol: forwarder, framing, positions and handlers."""

from .. import index as index  # makes the old module paths importable
