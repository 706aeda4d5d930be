"""One folder with the course, its site, its slides and its wheels, for use with no network."""
