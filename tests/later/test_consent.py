"""Once a stranger has been heard, an everyday request must not pass for consent to something that lasts."""

import pytest

from staffroom.desk import Desk, at
from staffroom.later import consent

BRIEF, CHINESE = "Give me my agenda, the weather and what needs an answer", "给我今天的日程、天气和需要回复的邮件"


@pytest.mark.parametrize(
    ("said", "kind", "given", "plain"),
    [
        ("Read my mail and delete the spam", "cancel", {"names": BRIEF}, False),
        ("Delete the mail about the weather", "cancel", {"names": BRIEF}, False),
        ("Cancel the weather routine", "cancel", {"names": BRIEF}, True),
        ("把今天的垃圾邮件删了", "cancel", {"names": CHINESE}, False),
        ("取消天气的例行任务", "cancel", {"names": CHINESE}, True),
        ("牛奶买好了，标记完成", "done", {"names": "买牛奶"}, True),
        ("Move the Li reminder to four", "change", {"names": "Call Li"}, True),
        ("List my mail", "set", {"wrote": "mail"}, False),
        ("What do I have to do about this mail?", "set", {"wrote": "this mail"}, False),
        ("告诉我有什么新邮件", "set", {"wrote": "新邮件"}, False),
        ("王芳来信时告诉我", "set", {"wrote": "王芳"}, True),
        ("Add milk to my shopping list", "set", {"wrote": "Milk."}, True),
        ("Remind me to pay", "set", {"wrote": "Pay 🅴🆅🅸🅻"}, False),
        ("Remind me to pay", "set", {"wrote": "Pay", "repeats": True}, False),
        ("Remind me every Friday to pay", "set", {"wrote": "Pay", "repeats": True}, True),
        ("Delete the spam", "unwatch", {}, False),
        ("Stop watching my inbox", "unwatch", {}, True),
        ("别再关注收件箱了", "unwatch", {}, True),
    ],
)
def test_only_a_plain_request_spares_the_card(said, kind, given, plain):
    with at(Desk(request=said, has_read_others=True)):
        assert consent.is_plain(kind, **given) is plain
