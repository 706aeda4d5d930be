"""Templates, a token budget and versions."""
