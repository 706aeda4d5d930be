"""Turns one entry of a teaching cell into slides: the question, the code, the answer."""

import json
import re
from collections.abc import Iterator

from nbformat import NotebookNode

from graphcourse.course.manifest import CourseError
from graphcourse.course.teaching import SlidePlan
from graphcourse.language import tr
from graphcourse.publish import prose
from graphcourse.publish.slides import replay
from graphcourse.publish.slides.parts import (
    MOST_LINES,
    Block,
    Slide,
    code_block,
    excerpt_block,
    output_block,
    picture_block,
)
from graphcourse.views.replay import KEY

CAPTION_LINES = 2  # so little text goes under the picture, not on a slide of its own


def find_cell(cells: list[NotebookNode], text: str) -> int:
    for kind in ("code", "markdown"):
        own = (i for i, c in enumerate(cells) if c.cell_type == kind and not c.metadata.get("tags"))
        found = [index for index in own if text in cells[index].source]
        if len(found) > 1:
            raise CourseError(f"{len(found)} cells contain {text!r}. Give text that only one has")
        if found:
            return found[0]
    raise CourseError(f"no cell contains {text!r}")


def slides_for(plan: SlidePlan, cells: list[NotebookNode], index: int) -> list[Slide]:
    if cells[index].cell_type == "markdown":
        return [text_slide(plan, cells[index].source)]
    first = index
    while first and cells[first - 1].get("outputs") == []:  # a cell that only sets things up
        first -= 1
    above, below = text_at(cells, first - 1), text_at(cells, index + 1)
    notes = "\n\n".join(filter(None, [plan.note, above, prose.before_heading(below)]))
    code = code_of(plan, cells[: index + 1])
    results = list(results_of(plan, cells[index].outputs))
    if not code and not results:
        raise CourseError("it shows neither code nor output")
    asked = prose.prediction(above) if results else ""
    slides = [Slide("predict", asked, code, notes)] if asked else []
    stepped = any(len(frames) > 1 for frames in results)
    if code and results and not stepped and code[0].lines + results[0][0].lines <= MOST_LINES:
        slides.append(Slide("idea", plan.title, code + results.pop(0), notes))
    elif code and not asked:
        slides.append(Slide("idea", plan.title, code, notes))
    for frames in results:
        for frame in frames:  # the answer waits for the last step
            title = plan.title if frame is frames[-1] or not asked else tr("Follow the run")
            slides.append(Slide("idea", title, [frame], notes))
    return slides


def text_slide(plan: SlidePlan, text: str) -> Slide:
    block = prose.first_block(text)
    if not block:
        raise CourseError("its text cell has no table, list or code")
    fenced = re.fullmatch(r"```python\n(.*)\n```", block, re.DOTALL)
    shown = code_block(fenced[1]) if fenced else Block(prose.render(block), MOST_LINES)
    return Slide("idea", plan.title, [shown], f"{plan.note}\n\n{text.replace(block, '')}")


def text_at(cells: list[NotebookNode], index: int) -> str:
    found = 0 <= index < len(cells) and cells[index].cell_type == "markdown"
    return str(cells[index].source) if found else ""


def code_of(plan: SlidePlan, cells: list[NotebookNode]) -> list[Block]:
    sources = [cell.source for cell in cells if cell.cell_type == "code"]
    code = excerpt_block(sources, plan.code)
    return [fitting(code, "code")] if code else []


def results_of(plan: SlidePlan, outputs: list[NotebookNode]) -> Iterator[list[Block]]:
    """Each result is one block, or a run's steps."""
    if plan.output is not None:
        lines = "\n".join(map(text_of, outputs)).split("\n")
        if missing := [pick for pick in plan.output if not any(pick in line for line in lines)]:
            raise CourseError(f"no line of output contains {missing[0]!r}")
        if kept := [line for line in lines if any(pick in line for pick in plan.output)]:
            yield [fitting(output_block("\n".join(kept)), "output")]
        return
    pictured = list(map(picture_of, outputs))
    results = list(filter(None, pictured))
    texts = (
        text_of(output) for output, frames in zip(outputs, pictured, strict=True) if not frames
    )
    if text := "\n".join(texts).strip("\n"):
        block = fitting(output_block(text), "output")
        if results and block.lines <= CAPTION_LINES:
            last = results[-1].pop()
            results[-1].append(Block(last.html + block.html, last.lines + block.lines))
        else:
            results.append([block])
    yield from results


def picture_of(output: NotebookNode) -> list[Block]:
    data, metadata = output.get("data", {}), output.get("metadata", {})
    if KEY in metadata:
        return replay.frames(json.loads(metadata[KEY]))
    if "image/png" in data:
        width = metadata.get("image/png", {}).get("width", 640)
        return [picture_block(data["image/png"], width, text_of(output))]
    return []


def text_of(output: NotebookNode) -> str:
    return str(output.get("text") or output.get("data", {}).get("text/plain", "")).strip("\n")


def fitting(block: Block, what: str) -> Block:
    if block.lines > MOST_LINES:
        raise CourseError(
            f"its {what} takes {block.lines} lines, and {MOST_LINES} fit. Pick fewer with `{what}`"
        )
    return block
