"""The protocol: forwarder, framing, positions and handlers."""
