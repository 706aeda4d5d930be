"""The bytes of a picture are the only output that may differ between runs and systems."""

import re
from typing import Any

# The payload of a data URI, or a PNG on its own.
PICTURE_BYTES = r"(?<=;base64,)[A-Za-z0-9+/=]+|\AiVBORw0KGgo[A-Za-z0-9+/=\n]+\Z"


def without_pictures(value: Any) -> Any:
    """A copy of some notebook JSON with a fixed word in place of each picture."""
    if isinstance(value, dict):
        return {key: without_pictures(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_pictures(item) for item in value]
    return re.sub(PICTURE_BYTES, "PICTURE", value) if isinstance(value, str) else value
