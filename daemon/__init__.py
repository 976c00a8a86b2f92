"""The process: command line, socket, scheduler, workers and settings."""

from .. import index as index  # makes the old module paths importable
