import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from staffroom.desk import Desk, at
from staffroom.errors import BadInput
from staffroom.services.mail import address, recipients
from staffroom.services.mail.imap import Imap
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.text import one_line
from tests.mail.samples import DANA, mail
from tools.mail_writing import draft_email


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
    with pytest.raises(BadInput, match=r"Nobody called “Dan”.*Similar: .*Ask the user"):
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
    [[entry]] = address.split(str(person))
    assert [address.parse(entry)] == address.in_header(entry) == [person]


@pytest.mark.parametrize(
    "header",
    [
        "a@x.org; b@x.org",
        "a@x.org, b@x.org,",
        ",a@x.org,,b@x.org;",
        "a@x.org b@x.org",
        "a@x.org，b@x.org",
        "A <a@x.org> B <b@x.org>",
        "Wu, A <a@x.org>, Li, B <b@x.org>",
        "a@x.org <a@x.org>, c@x.org via List <b@x.org>",
        "A [Sales] <a@x.org>, B :) <b@x.org>",
        "A (Sales <a@x.org>, b@x.org (Li, B)",
        '"A <a@x.org>, B <b@x.org>',
        "'a@x.org', <<b@x.org>>",
        "Team: a@x.org, B <b@x.org>;, undisclosed-recipients:;",
        "A <mailto:a@x.org>, nobody, b@x.org",
        "A <a@x.org, b@x.org",
        "=?utf-8?q?A_=3Ca=40x.org=3E=2C_b=40x.org?=",
    ],
)
def test_a_sloppy_header_loses_nobody(header):
    assert [person.address for person in address.in_header(header)] == ["a@x.org", "b@x.org"]


@pytest.mark.parametrize(
    ("line", "people"),
    [
        ("A <a@example.com> B <b@example.com>", ["A <a@example.com>", "B <b@example.com>"]),
        ("a@example.com b@example.com", ["a@example.com", "b@example.com"]),
        ("Morgan, Sam <s@example.com>", ['"Morgan, Sam" <s@example.com>']),
        ("Morgan, S <s@x.org>, de Wit, Jo, Jr <j@x.org>", ['"Morgan, S" <s@x.org>', '"de Wit, Jo, Jr" <j@x.org>']),
        ("Morgan Hale, Sam <s@example.com>", ["Morgan Hale <mh@example.org>", "Sam <s@example.com>"]),
        ("Morgan; Sam <s@example.com>", ["Morgan Hale <mh@example.org>", "Sam <s@example.com>"]),
        ("Morgan, s@example.com", ["Morgan Hale <mh@example.org>", "s@example.com"]),
        ("Morgan, Dana", ["Morgan Hale <mh@example.org>", DANA]),
        ("Wu, Dana", [DANA]),
    ],
)
def test_a_line_of_recipients_means_what_it_seems_to(maildir, line, people):
    maildir.put(mail(cc="Morgan Hale <mh@example.org>"))
    assert recipients([line]) == people


async def test_a_comma_that_could_part_two_people_is_pointed_out(maildir):
    maildir.put(mail())
    doubtful, plain = [await draft_email.run({"to": f"{n}, Sam <s@example.com>", "body": "Hi"}) for n in ("Dana", "Oh")]
    assert ("read as one person" in doubtful.caution, plain.caution) == (True, "")


@pytest.mark.parametrize(
    ("line", "reason"),
    [("dana@example", "lacks an ending"), ("dana@example.c", "lacks"), ("a@x.org B <b@x.org>", "more than one")],
)
def test_a_slip_in_an_address_is_named(maildir, line, reason):
    maildir.put(mail(sender="ops@intranet"))
    with pytest.raises(BadInput, match=reason):
        recipients([line])
    assert recipients(["ops@intranet"]) == ["ops@intranet"]


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("José Müller", "Jose Muller"),
        ("José Müller", "mueller"),
        ("Jose Muller", "José"),
        ("Søren Łukasz", "soren lukasz"),
        ("Nguyễn Đức", "nguyen duc"),
        ("Pat O’Neil", "O'Neil"),
    ],
)
def test_accents_do_not_hide_a_person(maildir, name, typed):
    maildir.put(mail(sender=f"{name} <p1@example.com>"))
    assert recipients([typed]) == [f"{name} <p1@example.com>"]


async def test_a_name_is_doubted_while_older_mail_is_not_indexed(imap, monkeypatch):
    monkeypatch.setenv("STAFFROOM_MAIL_SYNC_SECONDS", "0.000001")
    monkeypatch.setattr(Imap, "batch", 1)
    monkeypatch.setattr(Mailbox, "_catch_up", lambda _, busy, *more: busy.release())
    imap.put(mail(sender="Dana Roy <roy@example.net>"), mail(), mail())
    assert "2 older mails are not indexed" in (await draft_email.run({"to": "Dana", "body": "Hi"})).caution
    with pytest.raises(BadInput, match=r"only “Dana” found so far.*Ask the user"):
        recipients(["Dana"])
    with pytest.raises(BadInput, match="could be"):
        recipients(["Dana"])
