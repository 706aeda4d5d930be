"""This folder goes on PYTHONPATH, so that every Python process started from there is guarded."""
