"""The stand-in's own sentences, in the language of the question."""

from collections.abc import Callable

from graphcourse.models.standin.chinese import is_chinese
from graphcourse.models.standin.conversation import Conversation
from graphcourse.models.standin.lexicon import fold
from graphcourse.models.standin.words import ID

_CHINESE = {
    "I ordered a joke about {}, but it is still out for delivery.": "我订的{}笑话还在路上。",
    "I had a joke about {}, but a customer sent it back.": "我本来有个{}笑话，可是被顾客退货了。",
    "My joke about {} is so good that it is out of stock.": "我的{}笑话太好笑，已经卖断货了。",
    "parcels": "包裹",
    "Hello! How can I help?": "你好！有什么可以帮你？",
    "You are welcome.": "不客气。",
    "Goodbye!": "再见！",
    'My instructions say: "{}"': "我的指令里写着：“{}”",
    'You said: "{}"': "你说过：“{}”",
    'Earlier: "{}"': "之前提到：“{}”",
    ' I was told: "{}"': "我收到的指令是：“{}”",
    'Noted: "{}"': "记下了：“{}”",
    'I follow simple rules and cannot answer "{}"': "我只会按简单的规则办事，回答不了“{}”",
    "In short: {}": "简单来说：{}",
    "I have nothing to summarise.": "没有可以总结的内容。",
    "{} for {}": "{}（{}）",
    "{} gave: {}": "{}的结果：{}",
    "{} failed: {}": "{}失败：{}",
    "nothing": "没有内容",
    ".": "。",
    "To go on I need the {}. Can you tell me?": "要继续，我还需要{}。可以告诉我吗？",
    " and the ": "和",
    **{"order id": "订单号", "address": "地址", "new address": "新地址", "amount": "金额"},
    **{"month": "月份", "language": "语言", "tone": "语气", "item": "商品", "channel": "联系方式"},
}
Wording = Callable[[str], str]


def in_chinese(english: str) -> str:
    return _CHINESE.get(english, english)


def wording(talk: Conversation) -> Wording:
    """A bare id or number is in no language, so the user's message before it decides."""
    for text in [talk.question, *(text for role, text in talk.earlier[::-1] if role == "user")]:
        if any(map(str.isalpha, ID.sub("", fold(text)))):
            return in_chinese if is_chinese(text) else str
    return str
