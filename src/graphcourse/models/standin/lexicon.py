"""Gloss Chinese words into the English that the rules, and the course's tools, are written in."""

import re

# Each entry is "English: Chinese words". Where two words overlap, the longer one is read.
_ENTRIES = """
    order: 订单 单子 下单; order id: 订单号 单号; order bought: 买了 买过 买的 购买
    find: 查 查询 查看 搜索 搜 找; list: 列出 列表 所有 全部 哪些; latest: 最近 最新 上次 最后
    status: 状态 进度 情况; where: 在哪 到哪 哪里 哪儿; track parcel status: 物流 跟踪 追踪
    parcel: 包裹; courier parcel: 快递; delivery: 发货 配送 送货 送达 到货; late delay: 延误 迟 没到
    free shipping fee: 运费 邮费 快递费 配送费 包邮 免邮; price: 价格 价钱 多少钱 费用
    refund: 退款 退钱 退费 退; return: 退货 退回 退换 换货; exit: 退出; unsubscribe: 退订
    cancel: 取消 撤销; delete: 删除 删掉; pay: 付款 支付 结账; transfer: 转账; book: 预约 预订
    change: 改 修改 更改 换成 更换 更新 切换 设置 设为 设成 记住 保存; add: 添加 加入 加
    send: 发送 寄到 寄往 送到 发到 发给; change address: 改寄; multiply: 乘; calculate: 计算
    address: 地址; city: 城市; weather: 天气; time: 时间 几点; name: 名字 我叫 我是谁
    policy rules: 政策 规则 规定; warranty: 保修 质保; voucher coupon: 优惠券 代金券 礼品卡
    membership: 会员; level: 等级 级别; benefits: 权益 福利; discount: 折扣 打折 几折 优惠
    account: 账户 账号; points: 积分; password login: 密码 登录; stock: 库存 有货 还剩
    days: 几天 多少天
    days return: 之内 期限; change address: 地址写错 地址填错
    set formal: 正式一点; set friendly: 友好一点
    language: 语言; chinese: 中文 汉语; english: 英文 英语; french: 法语 法文; german: 德语 德文
    spanish: 西班牙语; japanese: 日语 日文; korean: 韩语; italian: 意大利语
    email: 邮件 邮箱; phone: 电话 手机; post: 写信 信件; contact: 联系
    set contact: 联系我 通知我; set phone: 打电话
    preference: 偏好; tone: 语气 口吻; formal: 正式; friendly: 友好 亲切 随和; draft: 起草 草稿
    sales: 销售 销量; report: 报告 报表; march: 三月 3月; april: 四月 4月; ticket: 工单
    today: 今天; tomorrow: 明天; yesterday: 昨天; euros: 欧元 欧; amount: 金额; repair: 维修 修理
    billing charge: 扣款 扣费 扣钱 扣了 收费 账单; billing invoice: 发票; twice: 重复 两次
    broken fault: 坏 故障; cracked broken: 裂 碎 破损; leaks: 漏; danger: 危险; smoke: 冒烟
    sparks: 火花; technical error: 报错 崩溃; urgent: 紧急 加急 尽快; complaint: 投诉
    pleased positive: 满意 喜欢 很好 很棒; negative: 不满意 不喜欢 失望 很差
    teapot: 茶壶; kettle: 水壶; cups: 杯子 茶杯; tea: 茶叶; bike: 自行车; helmet: 头盔
    basket: 购物车; wishlist: 心愿单; item: 商品; summary: 总结 概括 摘要; joke: 笑话 段子
"""
_FILLERS = """
    我 我们 你 您 它 的 了 吗 呢 吧 啊 呀 请 请问 帮 麻烦 把 给 是 有 还 要 想 和 一下 一个 这个
    几个 那个 什么 怎么 怎么样 如何 多少 可以 能 现在 告诉 你好 您好 谢谢 再见 关于
"""
_TRADITIONAL = """
    訂订 單单 號号 買买 購购 過过 詢询 尋寻 後后 狀状 態态 進进 況况 裡里 裏里 兒儿 蹤踪 遞递 發发
    貨货 達达 誤误 遲迟 沒没 運运 費费 郵邮 價价 錢钱 換换 銷销 刪删 結结 賬账 帳账 轉转 預预 約约
    設设 為为 爲为 記记 計计 氣气 時时 間间 幾几 點点 誰谁 規规 則则 質质 優优 禮礼 會会 員员 級级
    別别 權权 戶户 積积 碼码 錄录 庫库 語语 漢汉 韓韩 電电 話话 機机 寫写 聯联 繫系 親亲 隨随 報报
    歐欧 額额 維维 複复 復复 兩两 壞坏 損损 險险 煙烟 錯错 緊紧 訴诉 滿满 歡欢 壺壶 葉叶 車车 總总
    們们 嗎吗 請请 問问 幫帮 煩烦 給给 還还 個个 這这 麼么 樣样 現现 謝谢 見见 關关 於于 講讲 說说
    無无 經经 區区 縣县 樓楼 塊块 萬万 讓让 並并 順顺 來来 聽听 對对 應应 該该 敗败 暫暂 處处 辦办
"""
GLOSSES = dict.fromkeys(_FILLERS.split(), "") | {
    word: english.strip()
    for english, words in re.findall(r"([a-z][a-z ]*):([^;\n]+)", _ENTRIES)
    for word in words.split()
}
KNOWN = re.compile("|".join(sorted(GLOSSES, key=len, reverse=True)))
_FOLDED = {ord(old): new for old, new in map(tuple, _TRADITIONAL.split())}
_FOLDED |= {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)} | {0x3000: " "}


def fold(text: str) -> str:
    """Simplified and half-width, one character for one, so that positions hold in the original."""
    return text if text.isascii() else text.translate(_FOLDED)


def gloss(text: str) -> str:
    """The English for the Chinese words that the lexicon has."""
    words = [] if text.isascii() else KNOWN.findall(fold(text))
    return " ".join(GLOSSES[word] for word in words if GLOSSES[word])


def without_fillers(text: str) -> str:
    return KNOWN.sub(lambda found: found[0] if GLOSSES[found[0]] else " ", text)
