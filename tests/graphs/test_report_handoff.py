"""A report that the supervisor asks for."""

from dataclasses import replace

from graphs import supervisor
from staffroom.desk import desk
from tests.graphs.test_report import PAGES, REPORT, facts, script
from tests.servers.deepseek import call, handoff, text_of
from tests.talk import Talk, agent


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
