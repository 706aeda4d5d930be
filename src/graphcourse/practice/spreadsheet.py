"""Writes a CSV file that Excel opens as it was meant."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Sequence

# The words that Excel accepts inside a number, a date or a time, in English and Chinese.
PART_OF_A_VALUE = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?|[ap]m?|e|[〇一二三四五六七八九十年月日时分秒上下午]+"
)


def csv_bytes(rows: Iterable[Sequence[str | int]]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)  # some locales split at a semicolon
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles Chinese


def as_text(cell: str) -> str:
    """Puts an apostrophe before what Excel would take for a formula, number, date or truth."""
    plain = unicodedata.normalize("NFKC", cell).lower().rstrip()
    words = re.findall(r"[^\W\d_]+", plain)
    is_value = re.search(r"\d|月", plain) and all(map(PART_OF_A_VALUE.fullmatch, words))
    if cell and (not cell[0].isalnum() or is_value or plain in ("true", "false")):
        return f"'{cell}"
    return cell
