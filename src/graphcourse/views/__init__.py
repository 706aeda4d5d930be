"""Shows graphs and runs: pictures in a notebook, text in a terminal."""
