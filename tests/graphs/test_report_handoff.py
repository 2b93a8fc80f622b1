"""A report that the supervisor asks for."""

from dataclasses import replace

from graphs import supervisor
from staffroom.desk import desk
from staffroom.services.files import opening
from staffroom.services.folder import root
from tests.graphs.test_report import PAGES, REPORT, facts, script
from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.talk import Talk, agent, decide


def test_it_costs_one_more_call_and_is_not_written_again(model, web, talk):
    web.pages = PAGES
    script(model, edits="No changes.")
    model.script(supervisor=[handoff("report", "r", "A 500-word report on Skarvik")])
    answer = talk.say("Report on Skarvik, please")
    assert answer.startswith(REPORT.partition("The array has")[0] + "The array has 42 turbines [2]⚠.")
    assert (answer.count("Sources"), facts(talk)["model_calls"]) == (1, 6)
    assert "length of 500" in text_of(model.asked("editor")[0])


def test_a_later_step_and_the_next_turn_can_take_the_whole_report_by_name(model, web):
    taken = []

    def keep(name: str) -> str:
        """Keep a text."""
        taken.append(desk().texts[name])
        return "Kept."

    web.pages = PAGES
    script(model)
    model.script(
        supervisor=[[handoff("report", "r"), handoff("clerk", "c", after=["report"])], handoff("clerk", "c")],
        clerk=[call("keep", name="report"), "Filed.", call("keep", name="last answer"), "Filed."],
    )
    talk = Talk(replace(supervisor.team, members=[*supervisor.team.members, agent("clerk", keep)]))
    talk.say("Report on Skarvik and file it")
    talk.say("File it again")
    assert taken[0] == REPORT
    assert taken[1].startswith(REPORT)


def test_it_is_saved_and_mailed_whole_without_being_typed_again(model, web, talk, smtp):
    web.pages = PAGES
    script(model)
    later = [handoff(member, member, after=["report"]) for member in ("file_agent", "email_agent")]
    model.script(
        supervisor=[[handoff("report", "r"), *later]],
        file_agent=[call("write_file", name="r.md", text="{{report}}", finished=True)],
        email_agent=[call("send_email", to="ana@example.com", body="Hi,\n\n{{report}}", finished=True)],
    )
    talk.say("Report on Skarvik, save it and mail it to ana@example.com")
    talk.resume(decide("approve"))
    assert (root() / "r.md").read_text("utf-8") == f"{REPORT}\n"
    assert smtp.received[0].get_body().get_content().splitlines() == f"Hi,\n\n{REPORT}".splitlines()


def test_the_mail_that_follows_the_word_file_can_still_take_the_report(model, web, talk, smtp):
    web.pages = PAGES
    script(model)
    plan = [handoff("report", "r"), handoff("file_agent", "f", after=["r"]), handoff("email_agent", "m", after=["f"])]
    send = call("send_email", to="ana@example.com", body="{{report}}", attachments=["r.docx"], finished=True)
    save = call("write_file", name="r.docx", text="{{report}}", finished=True)
    model.script(supervisor=[plan], file_agent=[save], email_agent=[send])
    talk.say("写一份 Skarvik 的报告，存成 Word，发给 ana@example.com")
    talk.resume(decide("approve"))
    assert smtp.received[0].get_body().get_content().splitlines() == REPORT.splitlines()
    assert next(smtp.received[0].iter_attachments()).get_content() == (root() / "r.docx").read_bytes()
    assert "24 turbines [2].\n\n## Sources\n\n1. Tide News (https:" in opening.read(opening.fetch("r.docx")).text


def test_saving_and_mailing_it_leave_it_the_last_answer(model, web, talk, smtp):
    web.pages = PAGES
    script(model)
    model.script(
        supervisor=[handoff(member, "a") for member in ("report", "file_agent", "email_agent", "file_agent")],
        file_agent=[call("write_file", name=name, text="{{last answer}}", finished=True) for name in ("a.md", "b.md")],
        email_agent=[call("send_email", to="ana@example.com", body="{{last answer}}", finished=True)],
    )
    for words in ("Report on Skarvik", "Save it", "Mail it to ana@example.com", "yes", "Save it as b.md too"):
        talk.say(words)
    assert smtp.received[0].get_content().splitlines() == REPORT.splitlines()
    assert (root() / "b.md").read_text("utf-8") == f"{REPORT}\n"


def test_if_its_editor_fails_the_draft_is_not_folded_into_a_list(model, web, talk):
    web.pages = PAGES
    script(model, edits=Reply(status=402))
    model.script(supervisor=[handoff("report", "r", "Report.")])
    answer = talk.say("Report on Skarvik")
    assert answer.startswith("# Skarvik\n\n") and "\n\nNot done:\n- Report.\n" in answer
