from tests.servers.deepseek import handoff, text_of

PLAN = handoff("email_agent", "a", waiting_on="me", data_only=True)


def test_long_mail_that_waits_is_judged_by_the_mail_agent_even_if_plain_data_was_planned(model, talk, desk):
    desk("Here is the background. " * 15 + "Please approve it by 9 March.")
    model.script(supervisor=[PLAN], email_agent=["Dana needs an approval by 9 March."])
    assert talk.say("What needs my attention?") == "Dana needs an approval by 9 March."
    assert len(model.requests) == 2 and "approve it by 9 March" in text_of(model.requests[1])


def test_a_short_mail_that_waits_is_listed_with_its_words(model, talk, desk):
    desk("请在3月9日前批准。")
    model.script(supervisor=[PLAN])
    assert talk.say("有哪些邮件需要我处理？").endswith("“请在3月9日前批准。”")
