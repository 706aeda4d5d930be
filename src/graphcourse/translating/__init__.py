"""For authors: lists the English that needs translating, and keeps the side-cars in step."""
