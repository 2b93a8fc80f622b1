import re

import pytest

from staffroom.services import mail
from staffroom.services.files import opening
from staffroom.services.folder import root
from tests.files.samples import invoices, workbook
from tests.mail.samples import mail as message
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import decide, edit

NOTE = "# 周报\n\nAll is well. " + "So it goes on. " * 50 + "End."


@pytest.fixture
def bills(tmp_path):
    for name, data in invoices().items():
        (tmp_path / "one.eml").write_bytes(message("Invoice 发票", files=[(name, "application/octet-stream", data)]))
        mail.import_file(tmp_path / "one.eml")


def add_up(say):
    """As a model would: from the totals that it was shown."""

    def reply(request):
        totals = re.findall(r"Total\b[^\d\n]{0,20}(\d[\d,]*\.\d\d)", text_of(request))
        return call("calculate", expression=" + ".join(dict.fromkeys(totals)), say=say)

    return reply


def attached(smtp):
    (sent,) = smtp.received
    return {part.get_filename(): part.get_payload(decode=True) for part in sent.iter_attachments()}


@pytest.mark.parametrize(
    ("asked", "query", "say"),
    [("What do the four invoices come to?", "invoice", "EUR {1}."), ("四张发票一共多少钱？", "发票", "共 {1} 欧元。")],
)
def test_four_invoices_take_two_calls(model, talk, bills, asked, query, say):
    model.script(supervisor=[handoff("file_agent", "a", query=query)], file_agent=[add_up(say)])
    assert talk.say(asked) == say.replace("{1}", "22,493.15")
    assert len(model.requests) == 2


def test_four_invoices_take_four_calls_by_way_of_the_mail_agent(model, talk, bills):
    def read_all(request):
        found = re.findall(r'"id":"(\w+)"[^{}]*?"attachments":\["([^"]+)"', text_of(request))
        return [call("read_email", id=id, attachment=name) for id, name in found]

    def report(request):
        return " ".join(re.findall(r"Total\b[^\d\n]{0,20}\d[\d,]*\.\d\d", text_of(request))).replace("|", "")

    plan = [handoff("email_agent", "a", query="invoice", hide=True), handoff("math_expert", "b", after=["a"])]
    model.script(supervisor=[plan], email_agent=[read_all, report], math_expert=[add_up("EUR {1}.")])
    assert talk.say("What do the four invoices come to?") == "EUR 22,493.15."
    assert len(model.requests) == 4


def test_no_model_reads_the_rows_of_a_long_sheet(model, talk):
    rows = [["North" if at % 2 else "South", 0.1] for at in range(5000)]
    (root() / "sales.xlsx").write_bytes(workbook(["Region", "Amount"], *rows, ["Total", 500]))
    summing = call("sum_table", file="sales.xlsx", column="Amount", where="Region = north")
    model.script(supervisor=[handoff("file_agent", "a", query="sales")], file_agent=[summing, "North sold 250."])
    assert talk.say("What did the North sell?") == "North sold 250.\n\nsales.xlsx: Left out as a total: row 5002."
    assert '"sum":"250.0"' in text_of(model.requests[-1]) and text_of(model.requests[-1]).count("0.1") < 100


def test_a_text_is_written_saved_and_mailed_and_typed_once(model, talk, smtp):
    plan = [
        handoff("writer", "note", hide=True),
        handoff("file_agent", "save", after=["note"]),
        handoff("email_agent", "mail", after=["save"]),
    ]
    model.script(
        supervisor=[plan],
        writer=[NOTE],
        file_agent=[call("write_file", name="周报.docx", text="{{writer}}", finished=True)],
        email_agent=[call("send_email", to="ana@example.com", body="见附件", attachments=["周报.docx"], finished=True)],
    )
    answer = talk.say("写一份周报，存成 Word，发给 ana@example.com")
    assert "已保存 **周报.docx**" in answer and "附件：周报.docx" in answer
    assert "周报.docx" in text_of(model.asked("email_agent")[0])
    talk.resume(decide("approve"))
    assert attached(smtp) == {"周报.docx": (root() / "周报.docx").read_bytes()}
    assert opening.read(opening.fetch("周报.docx")).text == NOTE


def test_the_last_answer_is_mailed_and_replaces_a_file_only_with_approval(model, talk, smtp):
    (root() / "note.md").write_text("Mine")
    model.script(supervisor=[handoff("writer", "a")], writer=[NOTE])
    talk.say("Write a note")
    model.script(
        supervisor=[[handoff("file_agent", "a"), handoff("email_agent", "b")]],
        file_agent=[call("write_file", name="note.md", text="{{last answer}}", finished=True)],
        email_agent=[call("send_email", to="ana@example.com", body="Hi Ana,\n\n{{last answer}}", finished=True)],
    )
    talk.say("Save it as note.md and mail it to ana@example.com")
    assert [each["args"].get("body") for each in talk.pause["action_requests"]] == [None, f"Hi Ana,\n\n{NOTE}"]
    assert (root() / "note.md").read_text() == "Mine"
    talk.resume(decide("approve", "approve"))
    assert (root() / "note.md").read_text("utf-8") == f"{NOTE}\n" and len(smtp.received) == 1


@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_changed_after_it_was_shown_is_not_sent(model, talk, smtp, edited):
    (root() / "a.txt").write_text("as shown")
    send = call("send_email", to="ana@example.com", subject="A", attachments=["a.txt"], finished=True)
    model.script(supervisor=[handoff("email_agent", "a")], email_agent=[send])
    talk.say("Send a.txt to ana@example.com")
    (root() / "a.txt").write_text("changed")
    args = talk.pause["action_requests"][0]["args"] | {"subject": "B"}
    talk.resume(decide(edit("send_email", args) if edited else "approve"))
    assert "changed" in str(talk.pause) and not smtp.received
    talk.resume(decide("approve"))
    assert attached(smtp) == {"a.txt": b"changed"}


@pytest.mark.parametrize(
    ("rows", "where", "answer", "calls"),
    [
        ("North,1200.10\nNorth,0.20", "", "Sold: 1,200.30 in 2 rows.", 2),
        ("North,USD 5\nNorth,USD 6", "", "Sold: 11 USD in 2 rows.", 2),
        ("North,USD 5\nNorth,EUR 6", "", "Read by the model.", 3),
        ("North,5\nNorth,6", "Amount > 9", "Read by the model.", 3),
    ],
)
def test_one_total_is_said_with_no_further_call(model, talk, rows, where, answer, calls):
    (root() / "sales.csv").write_text(f"Region,Amount\n{rows}\n")
    summing = call("sum_table", file="sales.csv", column="Amount", where=where, say="Sold: {sum} in {rows} rows.")
    model.script(supervisor=[handoff("file_agent", "a", query="sales")], file_agent=[summing, answer][: calls - 1])
    assert talk.say("What was sold?").partition("\n")[0] == answer
    assert len(model.requests) == calls


def test_a_name_that_stands_for_no_text_is_not_mailed_as_it_is(model, talk, smtp):
    def send(body):
        return call("send_email", to="ana@example.com", body=body, finished=True)

    kept = "Dear {{name}},\n\n{{signature}}"
    model.script(supervisor=[handoff("email_agent", "a")], email_agent=[send("Hi,\n\n{{report}}"), send(kept)])
    talk.say("Mail ana@example.com the report, or a template that ends in {{signature}}")
    assert "no earlier text called 'report'" in text_of(model.requests[-1])
    assert [each["args"]["body"] for each in talk.pause["action_requests"]] == [kept]
