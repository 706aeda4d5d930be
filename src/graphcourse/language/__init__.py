"""The reader's language, and the course's prose in it. docs/translating.md has the format."""

from graphcourse.language.choice import ENGLISH, LANGUAGES, current, speaking
from graphcourse.language.lookup import tr

__all__ = ["ENGLISH", "LANGUAGES", "current", "speaking", "tr"]
