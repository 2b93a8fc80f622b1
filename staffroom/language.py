"""Tells which language a request is put in, whatever names and pasted text it carries."""

import re
from typing import Literal

from staffroom.patterns import deferred

Language = Literal["en", "zh"]

# A request stands before or after what is pasted, so the middle of a long message is not read.
_EDGE = 2000
_NOT_PROSE = deferred(
    r"```.*?(?:```|\Z)|`[^`\n]*+`|(?:https?://|www\.)[!-~]++"
    r"|(?<![\w./\\-])[\w/\\-]++[@.]\w[\w./\\@-]*+",
    re.ASCII | re.DOTALL,
)
_QUOTED = deferred(
    r"\"[^\"]*+\"|“[^“”]*+”|‘[^‘’]*+’|「[^「」]*+」|『[^『』]*+』|《[^《》]*+》|(?<!\w)'[^'\n]*+'(?!\w)|^>.*",
    re.ASCII | re.MULTILINE,
)
_BREAK = deferred(r"\n|(?<!\d)[:：]")
_HAN = deferred("[一-鿿]+")
_KANA_OR_HANGUL = deferred("[ぁ-ゖ가-힣]")
_WORD = deferred("[A-Za-zÀ-ɏ]+")

_OPENERS = (
    "add|am|any|are|ask|book|calculate|call|can|cancel|change|check|compare|could|create|delete|did|do|does|draft|edit"
    "|email|find|fix|forward|get|give|has|have|help|how|i|invite|is|let|list|look|mail|make|meet|message|move|open|ping"
    "|please|put|read|remember|remind|reply|reschedule|research|say|schedule|search|send|set|should|show|tell|thank"
    "|weather|what|when|where|which|who|why|would|write"
)
_OPENER = deferred(rf"\W*(?:{_OPENERS})\b", re.ASCII | re.IGNORECASE)
_GRAMMAR = deferred(
    "a|about|an|and|at|be|for|from|in|it|me|my|not|of|on|or|that|the|this|to|was|we|will|with|you|your"
    f"|today|tomorrow|hello|hey|hi|thanks|sure|stop|continue|good|inbox|agenda|{_OPENERS}",
    re.IGNORECASE,
)
_UNIVERSAL = deferred("o+k+|okay|yes|no|[ap]m|lol|vs|.", re.IGNORECASE)
_GRAMMAR_ZH = deferred(
    "[的了吗呢吧么把给帮请我你您他她这那哪是在和跟与几不没要个些谁]|[今明后昨]天|[上下]午|(?:周|星期)[一二三四五六日末]"
    "|发送|邮件|会议|开会|日程|天气|取消|回复|转发|抄送|邀请|方案|提醒|安排|搜索|查|删除|介绍|多少|如何|一下|谢谢|继续|马上|通知|最新|吃饭"
    "|[写改订约]"
)
_NAME_ZH = deferred(
    "(?:欧阳|司马|上官|诸葛|司徒|皇甫|慕容|[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡"
    "蒋余于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万钱严武戴"
    "莫孔汤張劉陳楊黃趙吳])..?|[小老]."
)
_ABOUT_A_TEXT: dict[Language, re.Pattern[str]] = {
    "en": re.compile(
        r"\b(?:translate|summari[sz]e|proofread|rewrite|rephrase|polish|explain|tl;?dr|how (?:do (?:i|you)|to) say"
        r"|what (?:does|do)\b.{0,200}\b(?:mean|say)|(?:in|into|to) (?:english|chinese)|the above"
        r"|(?:reply to|answer|check|fix|edit|shorten|what is|what's) this)\b",
        re.ASCII | re.IGNORECASE,
    ),
    "zh": re.compile(
        "翻译|翻譯|[译翻]成|总结|概括|润色|校对|改写|解释|[么啥]意思|怎么[说回读]|用[中英]文|[中英]文怎么|这[段封句篇]|上面|帮我"
    ),
}


def language_of(text: str) -> Language | None:
    """None where there are no words to go by. Any other language counts as English."""
    if len(text) > 100 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    prose = _NOT_PROSE.sub(" ", text)
    return _of_request(_QUOTED.sub(" ", prose)) or _of_request(prose)


def _of_request(text: str) -> Language | None:
    if len(text) > 2 * _EDGE:
        text = f"{text[:_EDGE]}\n{text[-_EDGE:]}"
    parts = [(part, language) for part in _BREAK.split(text) if (language := _of_part(part))]
    if not parts:
        return None
    (first, opening), (last, closing) = parts[0], parts[-1]
    rank_first, rank_last = _likeness_to_a_request(first, opening), _likeness_to_a_request(last, closing)
    introduces = text.partition(first)[2].startswith((":", "："))
    if introduces and rank_first[0]:
        return opening
    if not rank_first[0] and not rank_last[0]:
        return opening if introduces or len(first) <= 2 * len(last) else closing
    return opening if rank_first >= rank_last else closing


def _likeness_to_a_request(part: str, language: Language) -> tuple[int, int]:
    """Of two parts that are equally like one, the shorter is the request and the longer was pasted."""
    size = len(part) + 2 * sum(map(len, _HAN.findall(part)))
    if _ABOUT_A_TEXT[language].search(part):
        return 2, -size
    commands = _OPENER.match(part) if language == "en" else _GRAMMAR_ZH.match(part.lstrip())
    return int(bool(commands)), -size


def _of_part(part: str) -> Language | None:
    if len(_KANA_OR_HANGUL.findall(part)) > 1 and not _GRAMMAR_ZH.search(part):
        return "en"
    runs = [run for run in _HAN.findall(part) if not _is_name(run)]
    words = [word for word in _WORD.findall(part) if not _UNIVERSAL.fullmatch(word)]
    # A capital marks a name, unless the word is a common one.
    words = [word for word in words if word.islower() or _GRAMMAR.fullmatch(word) or _ABOUT_A_TEXT["en"].match(word)]
    if runs and words:
        return _of_mixture(part, runs, words)
    return "zh" if runs else "en" if words else None


def _is_name(run: str) -> bool:
    """和 means "and", but is common in given names too."""
    return bool(_NAME_ZH.fullmatch(run)) and not _GRAMMAR_ZH.search(run.replace("和", ""))


def _of_mixture(part: str, runs: list[str], words: list[str]) -> Language:
    """The language that frames the sentence, which is seldom the one with more letters."""
    asking = {language: found for language, cue in _ABOUT_A_TEXT.items() if (found := cue.search(part))}
    if asking:
        return min(asking, key=lambda language: min(asking[language].start(), len(part) - asking[language].end()))
    chinese = sum(len(_GRAMMAR_ZH.findall(run)) for run in runs)
    english = sum(bool(_GRAMMAR.fullmatch(word)) for word in words)
    if _OPENER.match(part.lstrip()[:20]) and not _HAN.match(part.lstrip()):
        if chinese and _HAN.match(part.rstrip(" ?？.。!！")[-1]) and re.match(r"\W*[A-Z]\w* [A-Z]\w* ?[一-鿿]", part):
            return "zh" if len(runs) == 1 and len(words) == 1 and not _is_name(runs[0][:3]) else "en"
        return "zh" if len(words) == 1 and words[0].islower() and chinese > 1 else "en"
    if _GRAMMAR_ZH.match(part.lstrip()) or (chinese and chinese >= english):
        return "zh"
    return "en" if english or 2 * len(words) >= sum(map(len, runs)) else "zh"
