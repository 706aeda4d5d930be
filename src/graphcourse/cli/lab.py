"""graphcourse lab"""

import typer

from graphcourse.cli.init import init
from graphcourse.cli.language import Lang
from graphcourse.course.learner_copy import default_folder
from graphcourse.course.manifest import load_course
from graphcourse.language import tr


def lab(context: typer.Context, lang: Lang = None) -> None:
    """Update your copy in my-course/ and open it in JupyterLab.

    Other options, such as --no-browser and --port 9000, go to JupyterLab.
    """
    folder = default_folder(load_course())
    init(folder, lang)
    print(tr("Starting JupyterLab. Press Ctrl-C here to stop it."), flush=True)

    from graphcourse.course.lab_server import serve

    serve(folder, context.args)
