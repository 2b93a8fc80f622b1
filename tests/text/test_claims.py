"""The sentences are model-written, and the people in them are made up."""

import pytest

from staffroom.claims import asks_something, may_claim_action

CLAIMS = """Email sent.
Done!
**Sent** to Raj.
All set, it's in your calendar
I've gone ahead and booked the room.
Sure, I moved it to 3 pm.
Your meeting with Raj has been cancelled.
The invite went out to everyone.
Lunch with Ana is booked for noon.
Reminder set for 9:00.
Reply to Raj sent.
Your reply is on its way.
OK, archived all five.
I let Ana know.
Raj has been notified.
The review is now at 4 pm.
Draft saved.
I found a slot and booked it.
The meeting was pushed back by 30 minutes.
Cancellation complete.
和王总的1:1已改到周三
Ana wrote: "Can we move?" I have replied.
邮件已发送。
搞定了
已为您预订周五的会议室。
好的，会议改到下午三点了。
我给王小明发了邮件。
发送成功！
已取消。
提醒设好了。
已经把邀请发给大家。
帮你记下了。""".splitlines()

ANSWERS = """Tomorrow: 09:00 Standup, 12:00 Lunch with Ana, 15:00 Review.
You have nothing scheduled on Friday.
Rain is likely after 3 pm, so take an umbrella.
The first telegram was sent in 1844, and the capital was moved to Ankara.
The treaty was cancelled in 1939.
The sun has set, the day is gone, / and still the river wanders on.
Here's what's on your calendar tomorrow.
Hello! How can I help?
I can send it to Raj if you like.
Shall I book it?
I haven't sent anything.
Nothing has been sent.
The email was sent by Raj on Monday.
Ana wrote: "I have cancelled your flight."
Raj sent you two mails about the budget.
Set aside an hour, and put on a coat.
明天有三个会议：站会、午餐和评审。
北京明天多云，气温 3 到 9 度。
秦始皇统一了六国，并创建了郡县制。
需要我帮你发送吗？
邮件还没有发送。
你好！有什么可以帮你的？""".splitlines()

QUESTIONS = """Should I take the price out first?
Let me know if I should take the price out
I can take the price out if you prefer.
Want me to add Ana too
Please confirm the time.
I wasn't able to tell which Raj; not sure it is the right one.
Either Tuesday or Wednesday works.
要不要先把价格去掉
周二还是周三
需要的话我可以抄送给李华。
这样可以吗
请确认时间。""".splitlines()

STATEMENTS = """Here is the mail to Raj.
The slot is free, and Ana is invited.
I couldn't find a room, so the event has none.
The agenda is at https://example.com/a?b=1.
这是给王小明的邮件。
周三下午三点有空。""".splitlines()


@pytest.mark.parametrize("text", CLAIMS + ANSWERS)
def test_claims(text):
    assert may_claim_action(text) == (text in CLAIMS)


@pytest.mark.parametrize("text", QUESTIONS + STATEMENTS)
def test_questions(text):
    assert asks_something(text) == (text in QUESTIONS)
