import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.services.mail import address, recipients
from staffroom.services.mail.text import one_line
from tests.mail.samples import DANA, mail


def test_names_come_from_past_mail(account):
    account.put(
        mail(), mail(sender="张伟 (销售) <wei@example.cn>", cc='"Park, Lee" <lp@example.org>, kim.oh@example.org')
    )
    found = recipients(["dana", "张伟、Lee Park", "Kim", "Wu"])
    assert [address.parse(entry).address for entry in found] == [
        "dana@example.com",
        "wei@example.cn",
        "lp@example.org",
        "kim.oh@example.org",
    ]
    assert found[0] == DANA


def test_an_ambiguous_or_unknown_name_is_put_to_the_user(maildir):
    maildir.put(mail(), mail(sender="Dana <dana@example.net>"))
    with pytest.raises(BadInput, match=r"(?=.*dana@example\.com)(?=.*dana@example\.net).*Ask the user"):
        recipients(["Dana"])
    with pytest.raises(BadInput, match=r"Nobody called 'Dan'.*Similar: .*Ask the user"):
        recipients(["Dan"])
    assert recipients(["Dana Wu"]) == [DANA]


def test_a_name_never_stands_for_a_no_reply_or_list_address(maildir):
    maildir.put(mail(sender='"Dana Wu (Docs)" <docs-noreply@example.org>', cc="Dana Wu via Team <team@example.org>"))
    with pytest.raises(BadInput, match=r"no-reply or list address.*Ask the user"):
        recipients(["Dana Wu"])
    maildir.put(mail())
    assert recipients(["Dana Wu"]) == [DANA]


def test_preferences_name_people():
    with at(Desk(preferences={"the client": DANA}, grounds=[])):
        assert recipients(["The Client"]) == recipients(["client"]) == recipients([DANA]) == [DANA]


def test_an_address_from_a_model_must_have_grounds(maildir):
    maildir.put(mail())
    maildir.put(mail(to="drafted@example.org"), folder="Drafts")
    with at(Desk(grounds=["请发给Lena@example.com。", "or kim@example.org."])):
        known = ["lena@example.com", "kim@example.org", "dana@example.com", "me@example.com"]
        assert recipients(known) == known
        for invented in ["ena@example.com", "lena@example.co", "kim@example", "ana@example.com", "drafted@example.org"]:
            with pytest.raises(BadInput, match="Never guess"):
                recipients([invented])


@settings(deadline=None, database=None)
@given(st.text(st.sampled_from(' a张"\\<>,;，()@.\n'), max_size=12))
def test_any_name_survives_being_written_and_read(name):
    person = address.Person(one_line(name), "a@example.com")
    assert [address.parse(entry) for entry in address.split(str(person))] == [person]
