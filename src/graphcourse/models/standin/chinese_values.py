"""Find the values in Chinese text, where no space or capital letter marks them."""

import re

from graphcourse.models.standin.lexicon import GLOSSES, KNOWN, fold
from graphcourse.models.standin.words import CJK, ID, keywords

_DIGITS = {digit: at for at, digit in enumerate("零一二三四五六七八九")} | {"两": 2}
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
_DIGIT = "".join(_DIGITS)
_NUMERAL = f"[{_DIGIT}十][{_DIGIT}十百千万]{{0,12}}(?:点[{_DIGIT}]{{1,4}})?"
_LEAD = "(?:[改换设置][成为到]|[寄送发][到往至]|改寄|地址[是为:]|应该是|关于)[ :]{0,2}"
_PART = r"[^,。?!;\n]"
_STREET = rf"{_PART}{{0,30}}[省市区县路街道巷号楼室]{_PART}{{0,30}}"
# As in values.py, a value is the last group that matched. These read folded text.
PATTERNS = {
    "address": re.compile(
        rf"(?:{_LEAD}|^(?=[{CJK}]{{2,3}}[省市]))((?!哪|{_LEAD}){_STREET}"
        rf"(?:, ?(?!{_PART}{{0,30}}(?:单号|[退查把给])){_STREET}){{0,3}})",
        re.M,
    ),
    "language": re.compile("[中英法德日]文|(?:[汉英法德日韩]|西班牙|意大利)语"),
    "date": re.compile("[今明昨]天"),
    "person": re.compile(rf"(?:我叫|名字[是叫])(?!什么|啥)([{CJK}]{{2,4}}|[A-Za-z]{{2,20}})"),
    # 一个 is mostly "a", and no count.
    "number": re.compile(
        rf"(?!一[个件]){_NUMERAL}(?= ?[欧元块个件加乘])|(?:百分之|加|乘以?)({_NUMERAL})"
    ),
    "quoted": re.compile("[「『]([^」』]{1,500})[」』]"),
}


def trimmed(value: str) -> str:
    """Without the particles that end a sentence."""
    return value.strip().rstrip("吧吗嗎呢啊呀了")


def as_number(numeral: str) -> float:
    whole, _, fraction = numeral.partition("点")
    total, digit, power = 0, 0, 1
    for character in whole:
        if character in _DIGITS:
            digit = 10 * digit + _DIGITS[character]
        else:
            power = _POWERS[character]
            total = (total + digit) * power if power == 10_000 else total + (digit or 1) * power
            digit = 0
    if total and whole[-2:-1] in _POWERS:  # 一百五 is 150
        digit *= power // 10
    return float(f"{total + digit}.{''.join(str(_DIGITS[each]) for each in fraction)}")


def phrase(kind: str, text: str, known: set[str] | None) -> str | None:
    """What follows "change to" or "about", or else the longest run that does not name the tool."""
    plain = fold(text[:1000])
    if found := re.search(rf"{_LEAD}(?!哪|什么)([^,。?!;\n的]{{1,60}})", plain):
        return trimmed(text[found.start(1) : found.end(1)]) or None
    if kind not in ("other", "place") or known is None:
        return None
    known = known | keywords("find today tomorrow")
    spans = [found.span() for found in ID.finditer(plain)]
    pairs = {word for word in known if not word.isascii()}
    spans += [(at, at + 2) for at in range(len(plain)) if plain[at : at + 2] in pairs]
    spans += [w.span() for w in KNOWN.finditer(plain) if _only_names(GLOSSES[w[0]], known)]
    dropped = {at for start, end in spans for at in range(start, end)}
    left = "".join("|" if at in dropped else text[at] for at in range(len(plain)))
    return max(re.findall(r"\w+(?: \w+)*", left), key=len, default=None)


def _only_names(english: str, known: set[str]) -> bool:
    return not english or bool(keywords(english) & known)
