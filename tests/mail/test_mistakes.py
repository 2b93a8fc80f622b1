"""What a person is told when their edit or their mail server is at fault. The people are made up."""

import re

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import BadInput, StaffroomError
from tests.servers.loopback import free_port
from tools.mail_writing import send_email

MAIL = {"to": ["ana@example.com"], "subject": "Hi", "body": "Hello"}


@pytest.mark.parametrize(
    ("edit", "english", "chinese"),
    [
        ({"to": ["Zed"]}, "“Zed” is in past mail. Write the address", "“Zed”的人。请填写"),
        ({"cc": ["bo@example"]}, "Write the whole address", "完整的地址"),
        ({"to": ["a@b@c"]}, "not a mail address", "不是邮件地址"),
        ({"to": []}, "Fill in “To”", "请填写“收件人”"),
        ({"subject": "", "body": ""}, "Fill in “Subject”", "请填写“主题”"),
    ],
)
async def test_a_bad_edit_is_explained_to_a_person(maildir, smtp, edit, english, chinese):
    for language, expected in (("en", english), ("zh", chinese)):
        with at(Desk(before_edit=MAIL, language=language)), pytest.raises(BadInput, match=expected) as refusal:
            await send_email.run(MAIL | edit)
        assert "the user" not in str(refusal.value)


@pytest.mark.parametrize("fault", ["down", "refused", "reject_data", "drop_after_data"])
async def test_a_failed_send_is_explained_in_chinese(maildir, smtp, monkeypatch, fault):
    proposal = (await send_email.run(MAIL)).proposal
    if fault == "down":
        monkeypatch.setenv("STAFFROOM_SMTP_URL", f"smtp://127.0.0.1:{free_port()}")
    elif fault == "refused":
        smtp.refuse = set(MAIL["to"])
    else:
        smtp.fault = fault
    with at(Desk(language="zh")), pytest.raises(StaffroomError) as failure:
        send_email.act(proposal)
    cause, _, rest = str(failure.value).partition("：")
    assert not re.search("[a-z]", cause + rest.partition("。")[2])


async def test_a_mail_with_no_subject_is_named_as_such(maildir, smtp):
    proposal = (await send_email.run(MAIL | {"subject": ""})).proposal
    assert proposal.label == "Send “(no subject)” to ana@example.com"
