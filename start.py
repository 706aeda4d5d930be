"""Sets the course up if needed, then runs `graphcourse ARGS`. See docs/setup.md.

python start.py                     open the course in JupyterLab
python start.py run SendDemo        run one lesson in the terminal
python start.py test                run the tests
python start.py install postgres    add the libraries for PostgreSQL
python start.py bundle --out DIR    make a folder that installs with no network
"""

# Python 2.7 must parse this file to be told that it is too old, so the work is in bootstrap/.
import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.stderr.write(
        "This course needs Python 3.11 or later, and this is Python "
        + sys.version.split()[0]
        + ".\nGet a newer one from https://www.python.org/downloads/ and run start.py with it,\n"
        + "such as `python3.13 start.py` or, on Windows, `py -3.13 start.py`.\n"
    )
    sys.exit(2)

if __name__ == "__main__":
    from pathlib import Path

    root = Path(__file__).resolve().parent
    sys.path.insert(0, str(root))
    from bootstrap.launch import launch

    sys.exit(launch(root, sys.argv[1:]))
