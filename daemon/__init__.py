"""The process: command line, socket, scheduler, workers and settings."""
