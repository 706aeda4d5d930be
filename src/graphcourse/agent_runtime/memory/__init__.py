"""Summaries of old turns, and recall of relevant ones."""
