"""How the loop goes on, and how it ends."""
