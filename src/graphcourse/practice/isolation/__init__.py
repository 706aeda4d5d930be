"""Runs learners' code in another process. It contains accidents, and is not a sandbox."""
