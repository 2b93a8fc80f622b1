import threading

import pytest

from staffroom.errors import BadInput
from staffroom.server import storage
from staffroom.terminal.local import local_thread
from tests.servers.deepseek import call, handoff, text_of
from tests.terminal.scenes import QUESTION, REQUEST, converse, leave_open, mail, propose, take_up, to_mail
from tests.terminal.terminal import CTRL_U, piped, terminal


def test_a_conversation_in_this_process_and_its_taking_up(model, postbox):
    with terminal("chat") as chat:
        converse(chat, model, postbox)
        thread = leave_open(chat, model)
    with terminal("chat", "--thread", thread) as chat:
        take_up(chat, postbox)
        assert chat.leave() == thread


def test_many_proposals_are_decided_at_once(model, postbox):
    with terminal("chat") as chat:
        for answers, sent in [
            (["none"], ""),
            (["all"], "ABC"),
            (["n", "", "approve all"], "BC"),
            (["y", "都不要"], "A"),
        ]:
            postbox.received.clear()
            model.script(supervisor=[to_mail], email_agent=[[mail(subject=subject) for subject in "ABC"]])
            chat.say(REQUEST)
            chat.asks("all approve all 3 · none reject all 3")
            assert "approval 3/3" in chat.text.rpartition(REQUEST)[2]
            for answer in answers:
                chat.answer(" >", answer)
            chat.asks(">")
            assert "".join(each["Subject"] for each in postbox.received) == sent


def test_an_edited_start_keeps_the_length_and_the_hour_across_a_clock_change(model, monkeypatch):
    monkeypatch.setenv("STAFFROOM_TIMEZONE", "America/Los_Angeles")
    event = call("create_event", title="Talk", start="2040-03-16T09:00", end="2040-03-16T09:45", finished=True)
    model.script(supervisor=[handoff("assistant", "e", member="calendar_agent")], calendar_agent=[event])
    with terminal("chat") as chat:
        chat.say("Book a talk")
        chat.answer(QUESTION, "e")
        chat.answer("approve as shown", "title")
        chat.answer("Title:", CTRL_U)
        chat.sees("cannot be empty")
        chat.answer("Title:", "Talk")
        chat.answer("approve as shown", "Start")
        chat.answer("Start: 2040-03-16 09:00", f"{CTRL_U}Friday")
        chat.sees("Write a time like")
        chat.answer("Start:", f"{CTRL_U}2040-03-09 09:00")
        chat.answer("approve as shown", "y")
        chat.sees("9 March 2040 09:00–09:45")


def test_a_refused_edit_does_not_lose_the_others_and_a_last_day_is_included(model, postbox):
    leave = call("create_event", title="Leave", start="2040-06-04", end="2040-06-06", finished=True)
    steps = [handoff("assistant", "e", member="calendar_agent"), to_mail]
    model.script(supervisor=[steps], calendar_agent=[leave], email_agent=[mail()])
    with terminal("chat") as chat:
        chat.say(REQUEST)
        chat.answer(QUESTION, "e")
        chat.answer("approve as shown", "last day")
        chat.answer("Last day: 2040-06-05", f"{CTRL_U}2040-06-08")
        chat.answer("approve as shown", "y")
        chat.answer(QUESTION, "e")
        chat.answer("approve as shown", "to")
        chat.answer("To:", f"{CTRL_U}Zed")
        chat.answer("approve as shown", "y")
        chat.answer("without your changes", "all")
        chat.answer("without your changes", "e")
        chat.answer("approve as shown", "y")
        chat.answer("without your changes", "y")
        chat.asks(">")
        assert "8 June" in chat.text.rpartition("Booked")[2]
        assert len(postbox.received) == 1


def test_two_terminals_on_one_thread_lose_no_turn_and_approve_nothing_unseen(model, postbox):
    written = threading.Event()
    model.script(supervisor=["Hello.", lambda _: written.wait(90) and "First answer.", "Second answer."])
    thread = piped("chat", given="Hi\n").stdout.split()[-1]
    with terminal("chat", "--thread", thread) as one, terminal("chat", "--thread", thread) as two:
        one.say("First question")
        one.until(lambda: len(model.requests) == 2)
        two.say("Second question")
        two.sees("Waiting for a turn that runs elsewhere")
        written.set()
        two.sees("Second answer.")
        assert "First answer." in two.text and "First answer." in text_of(model.requests[-1])

        written.clear()
        model.script(supervisor=[to_mail], email_agent=[lambda _: written.wait(90) and mail()])
        one.say(REQUEST)
        one.until(lambda: model.asked("email_agent"))
        two.say("yes")
        two.until(lambda: two.text.count("Waiting for a turn") == 2)
        written.set()
        two.asks(QUESTION)
        assert "Second answer." in one.text and "Subject: Lunch" in two.text
        assert not postbox.received
        one.answer(QUESTION, "n")
        one.answer("What should change?", "")
        one.asks(">")
        two.answer(QUESTION, "y")
        two.sees("your answer was not used")
        two.sees("Not done")
        assert not postbox.received


def test_a_pipe_approves_nothing(model, postbox):
    propose(model)
    done = piped("chat", given=f"{REQUEST}\ny\nyes\n")
    assert (done.returncode, postbox.received) == (0, [])
    assert "none was carried out" in done.stdout


async def test_a_thread_keeps_its_graph_and_an_unknown_one_is_explained(model):
    model.script(writing=["Hello."])
    async with storage.checkpointer() as saver:
        async with local_thread(saver, "writing", None) as first:
            await first.graph.ainvoke({"messages": [("user", "Hi")]}, first.config)
        async with local_thread(saver, None, first.id) as again:
            assert (again.graph.name, (await again.standing()).answer) == ("writing", "Hello.")
        with pytest.raises(BadInput, match="There is no thread 'nope'"):
            await local_thread(saver, None, "nope").__aenter__()
