"""Scripts for the model, and what a person types and sees in `staffroom chat`."""

import re
import threading

from tests.servers.deepseek import Reply, call, handoff, text_of
from tests.terminal.terminal import CTRL_C, CTRL_D, CTRL_S, CTRL_U

REQUEST = "Mail ann@example.com for me"
PAIR = {"writing": "writer", "assistant": "email_agent"}
QUESTION = "y approve"
BODY = "Hi Ann,\n\nShall we meet at noon?\n\nKim"

to_mail = handoff("assistant", "mail", "Mail Ann about lunch.", member="email_agent")


def mail(body=BODY, subject="Lunch"):
    return call("send_email", to=["ann@example.com"], subject=subject, body=body, finished=True)


def propose(model, **parts):
    model.script(supervisor=[to_mail], email_agent=[mail(**parts)])


def bodies(postbox):
    return [sent.get_content().replace("\r\n", "\n").strip() for sent in postbox.received]


def converse(chat, model, postbox):
    """What must hold wherever the graph runs, in one sitting, because each start takes seconds."""
    for scene in (_streams, _approves, _edits, _rejects, _cancels, _goes_on, _cancels_a_sending):
        scene(chat, model, postbox)
        postbox.received.clear()


def _streams(chat, model, postbox):
    written = threading.Event()
    tall = "\n".join(f"- **line** {a}{b}" for a in "abcde" for b in "abcdefghij")
    steps = [handoff(team, team, f"Task for {name}.", member=name) for team, name in PAIR.items()]
    model.script(supervisor=[steps], writer=[tall], email_agent=[lambda _: written.wait(90) and "No new mail."])
    chat.say("Write a list, and look at my mail")
    chat.sees("• line ej")
    chat.sees("✓ writing > writer")
    assert "assistant > email_agent  Task for email_agent." in chat.text
    assert "line aa" not in chat.text
    written.set()
    chat.asks(">")
    assert [line.strip() for line in chat.lines if "• line" in line] == tall.replace("- **line**", "• line").split("\n")
    assert "Working" not in chat.text
    assert re.search(r"No new mail\.\n\n[\d.]+ s · 3 model calls · [\d,]+ tokens", chat.text)


def _approves(chat, model, postbox):
    typed = threading.Event()
    model.script(
        supervisor=[[handoff("writing", "poem", member="writer"), to_mail]],
        writer=["Roses are red."],
        email_agent=[lambda _: typed.wait(90) and mail()],
    )
    chat.say(REQUEST)
    chat.sees("Roses are red.")
    chat.press("y\ry")
    typed.set()
    chat.answer(QUESTION, "")
    chat.answer(QUESTION, "yes, but later")
    chat.asks(QUESTION)
    assert not postbox.received
    chat.answer(QUESTION, "y")
    chat.asks(">")
    assert bodies(postbox) == [BODY]
    assert [chat.text.count(text) for text in ("Roses are red.", "Subject: Lunch", "Sent “Lunch”")] == [1, 1, 1]


def _edits(chat, model, postbox):
    propose(model, subject="午餐", body="安，你好：\n\n中午见。")
    chat.say("请发一封邮件给 ann@example.com 约午餐")
    chat.answer("y 批准", "修改")
    chat.answer("按此批准", "正文")
    chat.asks("中午见。")
    chat.press(f"\r我请客。{CTRL_S}")
    chat.answer("按此批准", "抄送")
    chat.answer("抄送:", "not@an@address")
    chat.answer("按此批准", "好")
    chat.answer("y 批准", "e")
    assert not postbox.received
    chat.answer("按此批准", "cc")
    chat.answer("抄送:", f"{CTRL_U}bo@example.com，cy@example.com")
    chat.answer("按此批准", "好")
    chat.sees("次模型调用")
    assert bodies(postbox) == ["安，你好：\n\n中午见。\n我请客。"]
    assert postbox.received[0]["cc"] == "bo@example.com, cy@example.com"


def _rejects(chat, model, postbox):
    propose(model, subject="Dinner")
    model.script(email_agent=[mail("Eight?", "Dinner")])
    chat.say(REQUEST)
    chat.answer(QUESTION, "n")
    chat.answer("What should change?", "Make it shorter")
    chat.answer(QUESTION, "no")
    assert "Make it shorter" in text_of(model.asked("email_agent")[-1])
    assert "│ Eight?" in chat.text
    chat.answer("What should change?", "")
    chat.sees("as you chose")
    assert not postbox.received


def _cancels(chat, model, postbox):
    asked = threading.Event()
    model.script(supervisor=[lambda _: asked.set() or Reply(stall=600), "Still here."])
    chat.say("Think hard")
    chat.until(asked.is_set)
    chat.press(CTRL_C)
    chat.sees("Cancelled.")
    chat.say("Are you there?")
    chat.sees("Still here.")
    assert "Write a list" in text_of(model.requests[-1])


def _goes_on(chat, model, postbox):
    asked = threading.Event()
    steps = [handoff("writing", "a", member="writer"), handoff("writing", "b", member="editor", after=["a"])]
    model.script(supervisor=[steps], writer=["Spring."], editor=[lambda _: asked.set() or Reply(stall=600), "Summer."])
    chat.say("Write of two seasons")
    chat.until(asked.is_set)
    chat.press(CTRL_C)
    chat.until(lambda: re.search(r"Spring\.\s+Cancelled\. This much was finished", chat.text))
    chat.say("go on")
    chat.sees("Summer.")


def _cancels_a_sending(chat, model, postbox):
    cancelled = threading.Event()
    postbox.on_receive = lambda _: cancelled.wait(90)
    propose(model, subject="Supper")
    chat.say(REQUEST)
    chat.answer(QUESTION, "y")
    chat.until(lambda: postbox.received)
    chat.press(CTRL_C)
    chat.sees("may already have been done")
    cancelled.set()
    chat.say("yes")
    chat.until(lambda: "not repeated" in chat.text or "not be repeated" in chat.text)
    assert len(postbox.received) == 1


def leave_open(chat, model):
    """Leave the chat while a mail waits, and give the id of the thread."""
    propose(model, subject="Tea")
    chat.say(REQUEST)
    chat.asks(QUESTION)
    chat.press(CTRL_C)
    chat.say("yes")
    chat.asks(QUESTION)
    chat.press(CTRL_D)
    chat.sees("none was carried out")
    return chat.leave()


def take_up(chat, postbox):
    chat.asks(QUESTION)
    assert f"> {REQUEST}" in chat.text
    assert "Subject: Tea" in chat.text
    assert not postbox.received
    chat.answer(QUESTION, "y")
    chat.sees("Sent “Tea”")
    assert bodies(postbox) == [BODY]
