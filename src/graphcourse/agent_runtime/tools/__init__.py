"""What happens round a tool call."""
