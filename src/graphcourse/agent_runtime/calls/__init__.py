"""What happens round a model call."""
