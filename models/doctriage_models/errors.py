class ModelError(Exception):
    """A model cannot be trained, loaded or used. The message is written for the user."""
