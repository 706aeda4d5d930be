"""Tell what a Chinese sentence is doing: asking, telling or saying no."""

import re

from graphcourse.models.standin.lexicon import fold
from graphcourse.models.standin.words import CJK, HAN, ID

BREAK = (
    rf"，|(?<=[{CJK}])[,?!;]|[,?!;](?=[{CJK}])|然[后後]|另外|[顺順]便|但是|[并並再](?=[查把给給])"
)
_ENQUIRY = re.compile(
    "什么|啥|哪|多少|多久|几[天点折个]|怎[么样]|如何|为何|是否|是不是|有没有|要不要|查|看|问|了解"
    "|进度|状态|情况|政策|规则|流程|条件|记录|如果|假如|要是|已经?退|退过|到账|失败|成功|了[吗么没]|退款了"
)
_YES_OR_NO = re.compile(r"能不能|可不可以|能否|可否|\?|[吗呢么嘛不没]\W{0,5}$")
_FAVOUR = re.compile("(?:能|可以|能否|可否|麻烦)[你您]?(?:帮|给我|把)")
_WISH = re.compile("[要想请帮把给讲]|麻烦|告诉|列")
_ACTION = "退|改|换|取消|删|发|寄|付|设"
_REFUSAL = re.compile(
    r"(?:不要(?!了)|不[用想必需是能准许打]|没有?[说让要想]|(?<![特分级区识])别|无需|勿|拒绝|谢谢?[你您]|感谢)"
    rf"[^,。;]{{0,20}}(?:{_ACTION})|不(?:{_ACTION})|(?:取消|撤销|撤回)[^,。;]{{0,12}}退款"
    rf"|(?:{_ACTION})[^,。;]{{0,12}}(?:不[用要必]了|不需要)|算了"
)


def is_chinese(text: str) -> bool:
    """An English sentence that only holds a Chinese name or address is still English."""
    if not HAN.search(text):
        return False
    words = re.findall(rf"[{CJK}]|[A-Za-z]+", ID.sub("", fold(text)))
    latin = [word.isascii() for word in words]
    return not all(latin[:2]) and 2 * sum(latin) <= len(latin)


def asks(text: str) -> bool:
    """Whether it wants to know something. "Could you do it for me?" wants it done."""
    if not HAN.search(text):
        return False
    text = fold(text)
    return bool(_ENQUIRY.search(text) or (_YES_OR_NO.search(text) and not _FAVOUR.search(text)))


def tells(text: str) -> bool:
    plain = fold(text).replace("不想要", "")
    return bool(re.search("[我是了]", plain)) and not _WISH.search(plain) and not asks(text)


def declines(text: str) -> bool:
    # In 能不能退 and 是不是退了, the 不 only makes a question.
    return bool(_REFUSAL.search(re.sub(r"(.)不\1", r"\1", fold(text))))
