"""Every fixed word that the site shows. The longer texts are Markdown."""

SITE_NAME = "LangGraph, step by step"
HOME = "Welcome"
WELCOME = """\
This course teaches how a LangGraph program decides what runs next, by building the support desk of
a small online shop. You need to know Python, and nothing of LangGraph.

Every page shows its code and what that code printed. At **Predict**, decide on your answer before
you open the output.

To run the code and do the exercises, get a copy of the course's repository and start it with
Python 3.11 or later. It needs no key, no account and, after the install, no network.

```sh
python start.py
```"""
CONTENTS = "Contents"
CHAPTER = "Chapter {number}"
NUMBERED_TITLE = "{number}. {title}"
CHAPTER_SLIDES = "Slides for this chapter"

OUTPUT = "Output"
SHOW_OUTPUT = "Show the output"

EXERCISES = "Exercises"
CHAPTER_EXERCISES = "Exercises for chapter {number}"
EXERCISES_INTRO = """\
These go with [{title}]({link}). Do them in your own copy of the course, which `python start.py`
makes and opens."""
EXERCISE_FILE = "Edit `{path}`. It practises [{title}]({link}), and starts like this:"
CHECK_EXERCISE = "Check your work:"
HINT = "Hint {number}"

REFERENCE = "Reference"
GLOSSARY = "Glossary"
CHEAT_SHEET = "Cheat sheet"
TROUBLESHOOTING = "Troubleshooting"
TROUBLESHOOTING_INTRO = """\
Search this site for a few words of your error, or choose a kind of problem below. On your own
computer, `python start.py explain` reads a pasted error, and `python start.py check FILE` looks for
mistakes that raise none."""
TROUBLESHOOTING_EXAMPLES = (
    "In each example the `-` lines make the mistake and the `+` lines mend it."
)

FOR_INSTRUCTORS = "For instructors"
TEACHING_GUIDE = "Teaching guide"
SLIDES = "Slides"
MANUAL = "Manual"
