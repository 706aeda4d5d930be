"""What start.py does. Nothing is installed yet, so this uses the standard library only."""


class SetupError(Exception):
    """The set-up cannot go on. The message is meant for the user."""
