"""The fault run: seeded conversations in which something goes wrong, and how each ended."""
