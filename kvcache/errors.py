class ModelError(ValueError):
    """A model cannot be had or used. The message is meant for the user."""
