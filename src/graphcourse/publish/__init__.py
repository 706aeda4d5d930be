"""What an instructor hands out: the site, the slides and the classroom bundle."""
