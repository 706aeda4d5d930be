"""The graphcourse command. Each subcommand is one module that imports heavy things when it runs."""

import io
import sys

import typer

from graphcourse.cli.build import build
from graphcourse.cli.bundle import bundle
from graphcourse.cli.check import check
from graphcourse.cli.doctor import doctor
from graphcourse.cli.exercise import exercise
from graphcourse.cli.explain import explain
from graphcourse.cli.grade import grade
from graphcourse.cli.init import init
from graphcourse.cli.lab import lab
from graphcourse.cli.language import option_after_command, translate_help
from graphcourse.cli.listing import list_pages
from graphcourse.cli.progress import progress
from graphcourse.cli.quiz import quiz
from graphcourse.cli.run import run
from graphcourse.cli.serve import serve
from graphcourse.cli.site import site
from graphcourse.cli.slides import slides
from graphcourse.cli.token import token
from graphcourse.cli.translate import translate
from graphcourse.cli.worker import worker
from graphcourse.course.manifest import CourseError
from graphcourse.language import tr

app = typer.Typer(
    help="A course on LangGraph that runs offline.",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they can show local variables, and those can hold keys
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(lab)
app.command()(init)
app.command("list")(list_pages)
app.command()(run)
app.command()(exercise)
app.command()(progress)
app.command()(quiz)
app.command()(grade)
app.command()(explain)
app.command()(check)
app.command()(slides)
app.command()(site)
app.command()(bundle)
app.command()(serve)
app.command()(worker)
app.command()(token)
app.command()(doctor)
app.command()(build)
app.command()(translate)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # cp1252 and GBK lack many characters
    arguments, command = option_after_command(sys.argv[1:]), typer.main.get_command(app)
    if {"-h", "--help"} & set(arguments):
        translate_help(command, arguments)
    try:
        command(arguments, prog_name="graphcourse")
    except CourseError as error:
        print(tr(str(error)), file=sys.stderr)
        sys.exit(2)
