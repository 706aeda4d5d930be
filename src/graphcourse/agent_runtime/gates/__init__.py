"""Four places where rules check a run."""
