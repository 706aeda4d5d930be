"""Makes `python -m graphcourse` the same as `graphcourse`."""

from graphcourse.cli import main

if __name__ == "__main__":
    main()
