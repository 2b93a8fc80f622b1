"""Numbers in an answer that claim no result: those to dial or quote, choices, rules of thumb, and fiction."""

import re
from collections.abc import Sequence

from staffroom.patterns import pattern
from staffroom.services.mentions import Mention, unlabelled
from staffroom.services.sourced import significant

_CODE_BLOCK = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)(\w*+)[^\n`]*+\n.*?(?:^[ \t]*+\1|\Z)", re.MULTILINE | re.DOTALL)
_PROSE_BLOCKS = ("text", "math", "latex", "markdown")
_AMOUNT_GOES_ON = (
    r"(?![\d%]|[.,]\d|\** ?(?:[万亿元块人个次位名份封件分秒折]|(?:people|times|customers|clients|guests|units|items"
    r"|min|minutes|hours|days|dollars|euros|million|billion|percent|more|of)\b))"
)
_DIALLED = rf"\**\+?\d(?:[\d-]| (?=\d)){{2,18}}+{_AMOUNT_GOES_ON}\**"
_NAMES = pattern(
    r"`(?=[^`\n]{0,80}[a-z])[^`\n]{1,200}+`",
    r"(?:\b(?:call|calling|dial|dialling|ring|text|phone|tel|fax|mobile|hotline|helpline|ext|extension)\b"
    r"(?: (?:\w{1,20} ){1,3}?(?:at|on))?|拨打?|打|致电|电话|热线|手机号?|分机)(?: number)?(?: is|[是为])?[.:]? ?"
    rf"{_DIALLED}(?:(?: ?\([^()\n]{{1,20}}\))?(?:,? or |, | ?[/或、]者? ?){_DIALLED}){{0,4}}",
    r"(?<![\d,.])(?:\+\d{1,3}(?:[ -]?\d{2,5}){2,5}|0\d{2,4}[ -]\d{3,8}(?:[ -]\d{3,4})?|[48]00-\d{3,4}-\d{3,4}"
    rf"|1[3-9]\d[ -]\d{{4}}[ -]\d{{4}}){_AMOUNT_GOES_ON}",
    r"(?:\b(?:order|invoice|ticket|case|booking|reference|ref|code|pin|zip|postcode|flight|train|bus|route|line|gate"
    r"|platform|seat|floor|suite|apt|port|error|status|http|iso|rfc|issue|item|model|article"
    r"|spf|factor(?= [1-5][05]\b))"
    rf"(?: number)?:? ?|(?:[单票账]号|号码|邮编|验证码|订单|发票|端口|防晒指数)[是为:]? ?)\d++{_AMOUNT_GOES_ON}",
    r"\?\**\n(?:\n?(?:[-*]|\w[.)、]) ?[\d.]++ ?(?:min\w*+|hours?|days?|words|分钟|个?小时|[天字])(?:\n|\Z))++",
    r"\b(?:80/20|50/50|20/20|20-20-20)\b",
    r"\b\d{1,5} (?-i:(?:[A-Z][a-z]++ ){1,3}(?:St|Street|Road|Rd|Avenue|Ave|Lane|Drive))\b",
    r"(?<![\d.,])\d{1,4} ?(?:[号室楼]|会议室|房间|路(?:公交|车))",
)
_EMERGENCY_NUMBER = pattern(rf"(?:000|11[0-29]|12[02]|911|988|999|123\d\d){_AMOUNT_GOES_ON}")
_EMERGENCY = pattern(
    r"emergenc|ambulance|police|fire\b|crisis|lifeline|\bcall|\bdial|急救|[报火]警|救护|紧急|消防|热线|拨"
)

_MEASURE = pattern(
    r"(?: ?(?:[-–~到至]|to|or) ?[\d.,]++)?\+?\**[ -]?(?:(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|night|week|month|year"
    r"|ml|l|lit(?:re|er)|oz|ounce|cup|glasse|m?g|gram|kg|lb|[ck]?m|met(?:re|er)|mile|feet|step|rep|word|character"
    r"|slide|beat|time|(?:working|business) day|degree|calorie|kcal)s?\b"
    r"|°|℃|个?(?:小时|月|工作日)|分钟|[秒天周年升杯克米步字度次岁]|毫[升克]|公[里斤]|厘米)"
)
_ADVICE = pattern(
    r"(?:^|[,:;—] ?|\b(?:and|so|or|then|please) )[\W\d]{0,8}(?:drink|leave|take|allow|aim|try|keep|wear|use|apply"
    r"|reapply"
    r"|bring|carry|pack|set|give|add|wait|rest|walk|run|stay|limit|arrive|get|go|start|plan|block|bake|boil|cook|simmer"
    r"|preheat|stretch|cut|trim|avoid|spend|work|sleep|hold|cool|stand|break|head|warm|check|book|pick|choose|push)\b",
    r"\b(?:should|could|recommend\w*|suggest\w*|consider|ideally|best to|a good idea|worth|enough|every|usually"
    r"|typically|I can|I'd|you can|you may|if you|early|buffer|rule of thumb)\b",
    "建议|最好|记得|尽量|不妨|可以|请|应该|一般|通常|提前|预?留",
    r"每隔?[\d一二两三半]|喝|补[水涂充]|休息|控制在|保持|不要|[调设][到在为]|热身|如果|一旦|(?:超过|[高低]于)[^，。,]{1,20}时|[煮烤]",
)
_WORKED = pattern(
    r"\b(?:total|in all|altogether|combined|sav(?:e|es|ed|ing)|average|difference|than|lasts?)\b",
    "[总一]共|合计|节省|平均|相差|比",
)
_CHOICE = pattern(r"\bor\b|还是|或")
_USUAL_LENGTH = pattern(
    r"(?:15|20|30|45|90|三十|十五|二十)[ -]?(?:min|分钟)|a quarter of an hour|(?:48|72)[ -]?(?:hour|小时)"
)
_TWO_TIMES = pattern(r"\d:\d\d.{1,12}\d:\d\d")
_IDIOM = pattern(r"half(?:[ -](?:an? |the |your )?(?:hour|day|term|time|way|marathon|morning|afternoon|past))\b")

_FICTION = pattern(
    r"\b(?:write|tell|compose|make up|invent|give|create|draft|show|need|want|have|know|got|do|sing)\b"
    r"(?: me| us| him| her| them| (?:my|our|the) \w+)? "
    r"(?:an?|another|some|any|one|two|three|\d+)\b"
    r"(?: (?!of|about|news|top|real|success|customer|user)[\w'-]{1,20}){0,4}? "
    r"(?:stor(?:y|ies)(?! (?:on|from|in) )|(?:poem|joke|tale|fable|haiku|limerick|sonnet|song|rap|riddle"
    r"|verse|skit|scene|dialogue|puzzle|word problem|template|sample|example)s?\b"
    r"(?! of (?:an? )?(?:real|compan|countr)))",
    r"^\W*(?:an? |another )?(?:\w+ )?(?:poem|joke|haiku|limerick|riddle)\b",
    r"\b(?:fictional|imaginary|made-up|role-?play|hypothetical|(?:with|using) (?:an? )?(?:\w+ )?examples?)\b",
    r"(?:[写讲编作说来出]|创作)[^。\n]{0,24}(?:(?<!客户|成功|用户)故事|诗|笑话|童话|寓言|小说|段子|歌词|谜语|剧本|对联|应用题|模板|示例|范文)",
    "[写作来][一两几]?首",
    r"举[一几两]?个?[^。\n]{0,12}例|虚构",
)
_MORE = pattern(
    r"\b(?:another|again|longer|shorter|funnier|continue|go on|one more|make it|rewrite|ending|next chapter)\b",
    "再[来写讲长短]|继续|接着|[长短]一?点|换一?个|结[局尾]",
)
_SHORT_MESSAGE = 300


def without_names(text: str) -> str:
    """The folded text with code, phone numbers and other names blanked, so that positions hold."""
    prose = _CODE_BLOCK.sub(lambda block: block[0] if block[2] in _PROSE_BLOCKS else "\0" * len(block[0]), text)
    return unlabelled(prose, _NAMES)


def wants_fiction(asked: str, earlier: Sequence[str]) -> bool:
    if _FICTION.search(asked[:_SHORT_MESSAGE]):
        return True
    goes_on = len(asked) < _SHORT_MESSAGE and _MORE.search(asked)
    return bool(goes_on) and any(_FICTION.search(text) for text in earlier[-5:] if len(text) < _SHORT_MESSAGE)


def is_harmless(claim: Mention, doing_sums: bool, sourceless: bool) -> bool:
    """`sourceless`: there are no figures from which this one could have been worked out."""
    sentence, onward = claim.sentence, claim.written + claim.after
    if _EMERGENCY_NUMBER.match(onward) and _EMERGENCY.search(sentence) and not claim.money:
        return True
    if _WORKED.search(sentence):
        return False
    is_round = significant(claim.value) == 1 or (significant(claim.value) == 2 and claim.value < 10_000)
    if sentence.endswith("?") and (_CHOICE.search(sentence) or (is_round and not doing_sums and not claim.money)):
        return True
    if doing_sums or claim.money:
        return False
    if _IDIOM.match(onward) or (_USUAL_LENGTH.match(onward) and not _TWO_TIMES.search(sentence)):
        return True
    measured = bool(_MEASURE.match(claim.after))
    advised = is_round and (measured or claim.kind in ("share", "percent")) and _is_advised(claim)
    return advised or (measured and sourceless)


def _is_advised(claim: Mention) -> bool:
    """Advice in a later clause does not count: "It will be 35°C, so drink water" states a figure."""
    opening, _, rest = claim.sentence.rpartition(claim.written)
    return bool(_ADVICE.search(opening + claim.written + re.split("[,;—]", rest)[0]))
