"""Brings a draft into the form that the writer was asked for, so that its citations are still checked."""

import re

from staffroom.patterns import deferred
from staffroom.services.reports import prose

_WRAPPED = deferred(r"\A\s*(`{3,})(?:markdown|md)?\n(.*)\n\1\s*\Z", re.DOTALL)
_OTHER_LABELS = deferred(r"(?:\[\^|(?<!\])[(（［])(P\d{1,3}(?:\s*[-–,;，、]\s*P?\d{1,3})*)[\])）］]")
_OWN_LIST = deferred(
    r"(?i)\n(?:-{3,}\s+)?(?:#+ |\*\*)(?:sources|references|参考资料|参考文献|(?:资料|参考)?来源)[:：*]*\s*\n"
    rf"(?:\s*+(?:[-*] |\d+\. )?(?=[^\n]*(?:{prose.LABELS}|https?://))[^\n]{{1,200}}(?:\n|\Z))+\s*\Z"
)


def tidied(draft: str) -> str:
    draft = _WRAPPED.sub(r"\2", draft)
    # Beside real labels, "(P90)" is more likely a percentile.
    if not re.search(prose.LABELS, _OWN_LIST.sub("", draft)):
        draft = _OTHER_LABELS.sub(r"[\1]", draft)
    # Code adds the list of sources. The writer's own goes, unless nothing else cites.
    body = _OWN_LIST.sub("", draft).rstrip()
    return body if re.search(rf"{prose.LABELS}|\]\(http", body) else draft
