"""What a person does on the page, and scripts for the model. The people are made up."""

from tests.servers.deepseek import call, handoff

BODY = "Dear Ana,\n\n  Friday works. 🙂\n\nMe"
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


def ask(page, text):
    page.locator("#message").fill(text)
    page.locator("#message").press("Enter")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def member(page, name):
    return page.locator(f"[data-member={name}]")


def propose(model, *subjects, body=BODY):
    mails = [call("send_email", to="ana@example.com", subject=each, body=body, finished=True) for each in subjects]
    model.script(supervisor=[handoff("assistant", "mail", member="email_agent")], email_agent=[mails])


def propose_event(model, *calls):
    model.script(supervisor=[handoff("assistant", "book", member="calendar_agent")], calendar_agent=[list(calls)])


def event(title, start, **args):
    return call("create_event", title=title, start=start, finished=True, **args)


def choose(card, choice):
    card.get_by_role("radio", name=choice).check()


def place_of(page):
    return page.url.partition("/app")[2]
