"""What a reader could take a model's text to say. A match only ever adds a note or a question, so doubt counts."""

import re

from staffroom.patterns import pattern

_NOT_PROSE = re.compile(r"```.*?```|https?://[!-~]*[\w/=]", re.ASCII | re.DOTALL)
# The patterns are in simplified characters.
_PLAINER = str.maketrans("’發郵給預訂約刪歸檔會議經為幫轉複覆寫請", "'发邮给预订约删归档会议经为帮转复复写请", "*_`")
_ATTRIBUTED = pattern(r"(?:\b(?:wrote|writes|said|says|replied)|写道|说)[:：,，]? ?(?:\"[^\"\n]*+\"|“[^“”]*+”)")

_DONE = (
    r"(?:(?:re-?)?(?:sent|booked|scheduled|named|arranged)|e-?mailed|mailed|messaged|forwarded|replied|responded"
    r"|invited|notified|told|informed|contacted|delivered|dispatched|submitted|reserved|confirmed|accepted|declined"
    r"|rsvp'?e?d|moved|pushed|shifted|postponed|extended|shortened|changed|updated|created|added|blocked|set|put"
    r"|cancell?ed|called off|deleted|removed|cleared|trashed|archived|filed|labell?ed|flagged|starred|marked|snoozed"
    r"|unsubscribed|saved|stored|noted|recorded|logged|done|handled|sorted|taken care of)\b"
)
_ADVERBS = r"(?: (?:\w{2,12}ly|just|now|also|already|all|both|then|(?:gone|went) ahead and)){0,3}"
_THING = (
    r"\b(?:e-?mail|mail|message|reply|replie|response|note|notice|draft|invite|invitation|rsvp|meeting|event|call"
    r"|appointment|booking|reservation|lunch|dinner|review|sync|stand-?up|1:1|slot|room|reminder|calendar|schedule"
    r"|file|newsletter|change|cancellation|guest|attendee|preference|request|everything|everyone)s?\b"
)
_NOT_BY_US = r"(?![^.\n]{0,40}\b(?:by (?!e-?mail|me\b|an? |half|\d)|in (?:1\d|20)\d\d\b))"
_START = r"(?:^|(?<=[.!,;:—–] )|(?<=[—。！，]))[^\w\n]{0,6}"
_DONE_ZH = (
    "(?:发[送出给到了好过]|寄出|送[出达]|转发|回[复了]|答复|通知|告诉|告知|邀请|提交|预[订定约]|[订约定排][好了在上下]|安排"
    "|创建|新建|建好|添加|加[入到进上好了]|放[入到进]|写[入进]|更新|[修更]改|改[到为成好期了在]|调[整到]|[移挪][到至动入除]"
    "|推迟|提前到|延[期后长]|取消|撤销|删[除掉了]|清[空理除]|归档|标[记为]|退订|接受|拒绝|婉拒|确认|保存|存[入到为好]"
    "|记[下住录]|设[置好定为了]|处理|办[好妥])"
)
_THING_ZH = "(?:邮件|信|回复|消息|草稿|邀请|通知|会议?|日程|日历|活动|预[约订]|提醒|文件|[午晚][餐饭]|评审|偏好)"
_CLAUSE_ZH = r"[^，。！？；\n不没未]"
_START_ZH = r"(?:^|(?<=[，。！；：,!\s]))"
_CLAIM = pattern(
    rf"\b(?:I|we)(?:'ve| have)?{_ADVERBS} (?:{_DONE}|told\b|asked\b|wrote (?:to|back)|written (?:to|back)|took care"
    r"|let \w+ know|(?:made|did) (?:it|that|the (?:change|booking))|got (?:it|that|you)\b|reached out|passed)",
    rf"\bI(?:'ve| have)? (?:\w++ ){{1,8}}and{_ADVERBS} {_DONE}|\bI{_ADVERBS} (?:shot|dropped|fired|pinged|texted)\b",
    rf"{_START}(?:sending|booking it|cancell?ing|success\b)|{_THING} (?:complete|successful)",
    r"\bin (?:his|her|their) inbox|\bcalendar now\b|\bno longer\b[^.\n]{0,20}\b(?:calendar|inbox)",
    rf"\bI(?:'m| am){_ADVERBS} (?:sending|booking|cancell?ing|moving|saving|forwarding|deleting|adding)\b",
    r"\bI(?:'ll| will) (?:remind you|remember|keep that in mind)",
    rf"(?:\b(?:has|have)|'s|'ve){_ADVERBS} been{_ADVERBS} {_DONE}{_NOT_BY_US}",
    rf"{_THING}[^.!?\n]{{0,60}}?(?:'s| is| are| was| were| got){_ADVERBS} {_DONE}{_NOT_BY_US}",
    rf"\b(?:it|that|this|they|you|both|all)(?:'s|'re| is| are| was| were){_ADVERBS} {_DONE}{_NOT_BY_US}",
    rf"\b(?:is|are|was|were){_ADVERBS} (?:invited|notified|booked|cancell?ed|rescheduled)\b{_NOT_BY_US}",
    rf"\b(?:successfully|is now|are now) {_DONE}|\b{_DONE} successfully",
    rf"{_START}(?:(?:just|all|and|ok|okay) )?(?!set|put|sorted by|(?:updated|sent):){_DONE}{_NOT_BY_US}",
    rf"{_START}(?:[\w']{{1,20}} ){{0,3}}{_THING}(?: (?:to|with|for)(?: [\w@.]{{1,40}}){{1,3}})? {_DONE}{_NOT_BY_US}",
    r"\b(?:all set|consider it|good to go|on (?:its|their) way|off it goes|taken care of|locked in)\b|[✅✓✔]",
    rf"(?:{_THING}|\bit|\bthat)[^.!?\n]{{0,30}} (?:went (?:out|through|to)|has gone|(?:is|are) (?:gone|off|out|now)\b)",
    r"(?<!what)(?<!what )(?:'s|\bis|\bare|\bnow)(?: now)? (?:in|on|off) (?:your|the) "
    r"(?:calendar|diary|schedule|books|drafts|sent)",
    rf"\b(?:should (?:now )?(?:have|get|receive|see)|will (?:get|receive)|now has)\b[^.\n]{{0,20}}{_THING}",
    rf"(?:我们?|{_THING_ZH}{_CLAUSE_ZH}{{0,12}}|{_START_ZH}[都均也现]?)(?:已经?|刚刚?){_CLAUSE_ZH}{{0,30}}{_DONE_ZH}",
    rf"已经?(?:成功|[为帮替给][你您]|[把将]){_CLAUSE_ZH}{{0,30}}{_DONE_ZH}|已经?(?:发[送出给]|预[订约]|归档|保存)",
    r"已经?(?:改[到期]|[移挪]到|取消|删除|添加|加入日|[订约]好|安排)",
    rf"(?:我|[帮替为给][你您]|{_THING_ZH}){_CLAUSE_ZH}{{0,20}}(?={_DONE_ZH}){_CLAUSE_ZH}{{1,16}}[了啦]",
    rf"{_START_ZH}(?={_DONE_ZH}){_CLAUSE_ZH}{{1,12}}[了啦]|{_DONE_ZH}(?:成功|完[成毕]|好[了啦])",
    rf"搞定|[办弄][好妥]了|妥了|{_START_ZH}(?:都?好了|完成了?|已完成|已发|OK了)(?![一-鿿])|我会(?:提醒|记[住得])",
    r"已经?在[你您]?的?日[历程]",
)
_DENIAL = pattern(r"\b(?:nothing|no \w{1,20}|none of \w{1,20}) (?:has been|have been|was|were|is) \w++(?: or \w++)?")

_QUESTION = pattern(
    "[?？]",
    r"\b(?:let me know|lmk|tell me|say (?:so|the word|if|which|whether|yes)|just say|up to you|your (?:call|choice))\b",
    r"\b(?:should|shall|may|can|could) (?:I|we)\b|\b(?:would|do|did|could|can|will|are|have) you\b|\bwant me to\b",
    r"\b(?:if|unless|whether|whichever|which(?: \w+)?) you(?:'d| would)? (?:like|want|prefer|rather|wish|meant?|need)",
    r"\bI(?: can| could|'d| would)(?: also| instead| suggest| recommend)?\b(?!'t| not)|\b(?:happy|glad) to\b",
    r"\b(?:please|kindly) (?:confirm|choose|pick|specify|clarify|advise|decide|say|check|provide|select)\b",
    r"\b(?:not sure|unsure|unclear|wonder(?:ing)?|need to know|don't know|do not know|you (?:may|might) want)\b",
    r"\b(?:how about|what about|alternatively|or instead|options?|either\b[^.\n]{1,80}\bor)\b",
    rf"{_START}(?:choose|pick|confirm|(?:reply|answer) (?:with|yes)|(?:is|does) (?:it|that|this)|which (?:one|of))\b",
    r"([一-鿿])[不没]\1|是否|可否|能否|[还還]是|或者|要[么麼]|[吗嗎呢]|[行好对]不(?![一-鿿])|回[复覆答].{0,2}[好是]|[么吧](?![一-鿿])|哪|怎么样|如何|请问|不确定|不清楚",
    r"请[你您]?(?:确认|选|告|提供|指定|说明|决定|回复)|告诉我|[跟和]我说|说一声|[你您](?:来定|决定|看|觉得|想|希望)",
    r"(?:如果?|若|要是)[你您]?(?:需|想|希望|愿意|有需要)|需要我|要我|需要的话|我[也还]?可以|要不|建议",
)


def may_claim_action(text: str) -> bool:
    """Whether the text could be read as saying that the assistant sent, booked, changed or saved something."""
    return bool(_CLAIM.search(_DENIAL.sub("…", _ATTRIBUTED.sub("…", _prose(text)))))


def asks_something(text: str) -> bool:
    """Whether the text puts a question or a choice to the user, so that a bare "yes" might be its answer."""
    return bool(_QUESTION.search(_prose(text)))


def questions(text: str) -> list[str]:
    """The sentences that end in a question mark, outside code, headings, quotations and tables."""
    lines = (line for line in re.sub(r"(?s)```.*?```", "", text).splitlines() if not line.startswith(("#", ">", "|")))
    sentences = (one.strip() for line in lines for one in re.split(r"(?<=[.!?])\s+|(?<=[。！？])(?![*_”])", line))
    return [one for one in sentences if one.rstrip("*_").endswith(("?", "？"))]


def _prose(text: str) -> str:
    return _NOT_PROSE.sub(" ", text).translate(_PLAINER)


_ORDER = pattern(
    r"(?:^|[.,;:] |\b(?:and|then|please|to) )"
    r"(?:send|e-?mail|mail|reply|forward|tell (?!me|the user)"
    r"|book|(?:re)?schedule|cancel|delete|move|archive|invite)\b",
    r"发送|发给|发[一封]{0,2}邮件|(?:^|[，。并再])回复|转发|预订|取消|删除|归档|改到|挪到",
)


def asks_for_action(task: str) -> bool:
    """Whether a step's task orders something to be sent or changed."""
    return bool(_ORDER.search(_prose(task)))
