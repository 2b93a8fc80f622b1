"""Tries the mail accounts without sending or changing anything."""

from staffroom.accounts import Account
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.services.mail import account, backends, smtp
from staffroom.services.mail.mailbox import Mailbox
from staffroom.services.mail.servers import server


def diagnose(only: Account | None = None) -> str:
    findings, failed = [], False
    tried = [only] if only else account.with_mail()
    for each in tried:
        findings += [f"{each.name}:"] * (len(tried) > 1)
        for check in (_reading, _sending):
            try:
                findings.append(check(each))
            except ServiceError as error:
                findings.append(str(error))
                failed = True
    if failed:
        raise ServiceError(" ".join(findings))
    return " ".join(findings)


def _reading(tried: Account) -> str:
    with Mailbox(tried) as box:
        inbox = next(iter(box.store.folders()))
        count = len(box.store.listing(inbox, {}, False))
    where = "IMAP " * bool(tried.imap_url) + backends.store_title(tried) if account.is_on_server(tried) else ""
    return say(
        f"{where or 'Local Maildir'}: {count} in the inbox.", f"{where or '本地 Maildir'}：收件箱有 {count} 封。"
    )


def _sending(tried: Account) -> str:
    if not tried.smtp_url:
        if account.sends(tried):
            return say("Mail is sent the same way.", "发信也经由它。")
        missing = account.named(tried, "STAFFROOM_SMTP_URL")
        return say(
            f"Mail is drafted but not sent, since {missing} is unset.", f"未设置 {missing}，只能起草，不能发信。"
        )
    account.sender(tried)
    with smtp.connect(outgoing := server(tried, "smtp")) as client:
        if smtp.logs_in(outgoing, client):
            return say(f"SMTP {outgoing}: logged in.", f"SMTP {outgoing}：已登录。")
        return say(f"SMTP {outgoing}: reached, with no log-in.", f"SMTP {outgoing}：已连通，未登录。")
