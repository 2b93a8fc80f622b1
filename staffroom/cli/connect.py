"""`staffroom connect`. A terminal is asked for what the command line lacks; a script pipes the secret in."""

import getpass
import sys
import unicodedata
import webbrowser
from argparse import Namespace
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError

from staffroom.connect import forms, keeping, overview, servers
from staffroom.desk import Desk, at, say
from staffroom.errors import BadInput
from staffroom.speech import language_of_machine
from staffroom.terminal.text import one_line


def run(options: Namespace) -> int:
    with at(Desk(language_of_machine())):
        try:
            for line in _JOBS[options.job or _choose_job()](_Given(options)):
                print(one_line(line))
        except ValidationError as error:
            raise BadInput(forms.explain(error)) from None
        except EOFError:
            raise BadInput(say("Nothing was saved.", "未保存任何内容。")) from None
    return 0


class _Given:
    def __init__(self, options: Namespace) -> None:
        self._options = vars(options)

    def __getitem__(self, name: str) -> Any:
        return self._options.get(name) or ""

    def asked(self, name: str, english: str, chinese: str) -> str:
        return self[name] or (input(say(f"{english}: ", f"{chinese}：")).strip() if sys.stdin.isatty() else "")

    def naming(self) -> dict[str, Any]:
        return {"name": self["name"], "aliases": self["alias"] or []}


def _secret(english: str, chinese: str) -> str:
    """Never an argument, which other users and the shell's history could read."""
    if sys.stdin.isatty():
        return getpass.getpass(say(f"{english} (not shown): ", f"{chinese}（输入时不显示）："))
    return sys.stdin.readline()


def _choose(choices: Mapping[str, str]) -> str:
    for number, label in enumerate(choices.values(), 1):
        print(f"  {number}  {label}")
    by_answer = {str(number): name for number, name in enumerate(choices, 1)} | {name: name for name in choices}
    prompt = say(f"Choose 1 to {len(choices)}: ", f"请选择 1 到 {len(choices)}：")
    # A Chinese input method may give full-width digits.
    while (answer := unicodedata.normalize("NFKC", input(prompt)).strip()) not in by_answer:
        pass
    return by_answer[answer]


def _choose_job() -> str:
    if not sys.stdin.isatty():
        raise BadInput(
            say(
                "Say what to connect, as in `staffroom connect mail ADDRESS`. `staffroom connect -h` lists all.",
                "请说明要连接什么，例如 `staffroom connect mail 地址`。`staffroom connect -h` 会列出全部。",
            )
        )
    print(*map(one_line, _list(_Given(Namespace()))), say("\nWhat shall be connected?", "\n要连接什么？"), sep="\n")
    return _choose(
        {
            "model": say("A model", "模型"),
            "mail": say(
                "Mail, with a password (Gmail, iCloud, QQ, 163 and others)", "邮箱（QQ、163、Gmail 等，用密码）"
            ),
            "google": say("Google mail and calendar", "Google 邮件和日历"),
            "microsoft": say("Microsoft mail and calendar", "Microsoft 邮件和日历"),
            "calendar": say("A CalDAV calendar", "CalDAV 日历"),
            "subscription": say("A calendar subscription (.ics address)", "日历订阅（.ics 地址）"),
        }
    )


def _model(given: _Given) -> list[str]:
    from staffroom.connect import model

    providers = {
        "deepseek": "DeepSeek",
        "openai": say("OpenAI, or another with its API, such as Qwen", "OpenAI 或兼容其接口的服务（如通义千问）"),
        "anthropic": "Anthropic",
        "google_genai": "Gemini",
        "ollama": "Ollama",
        "local": say("Another local server with OpenAI's API", "其他兼容 OpenAI 接口的本地服务器"),
    }
    provider = given["provider"] or (_choose(providers) if sys.stdin.isatty() else "deepseek")
    form = {"provider": provider, "model": given["model"], "url": given["url"]}
    if provider != "deepseek":
        form["model"] = given.asked("model", "Model's name", "模型名称")
        form["url"] = given.asked("url", "Server's address (empty: the provider's own)", "服务器地址（留空用默认地址）")
    key = "" if provider in model.KEYLESS else _secret("Key", "密钥")
    return model.connect(forms.ModelForm(**form, key=key))


def _mail(given: _Given) -> list[str]:
    address = given.asked("address", "Mail address", "邮件地址")
    form = {name: given[name] for name in ("imap", "smtp", "caldav", "user")}
    known = servers.provider_for(forms.MailForm(address=address, password="").address)
    if not known:
        form["imap"] = given.asked("imap", "IMAP server", "IMAP 服务器")
        form["smtp"] = given.asked("smtp", "SMTP server (empty: send nothing)", "SMTP 服务器（留空则不发信）")
    elif not form["imap"] and not known.imap_url:
        raise BadInput(say(*known.hint))
    elif sys.stdin.isatty():
        print(say(*known.hint))
    password = _secret("Password", "密码")
    return servers.connect_mail(forms.MailForm(address=address, password=password, **form, **given.naming()))


def _calendar(given: _Given) -> list[str]:
    url, user = given.asked("url", "CalDAV server", "CalDAV 服务器"), given.asked("user", "User name", "用户名")
    form = forms.CalendarForm(url=url, user=user, password=_secret("Password", "密码"), **given.naming())
    return servers.connect_calendar(form)


def _subscription(given: _Given) -> list[str]:
    url = given["url"] or _secret("Address of the .ics file", ".ics 文件的地址")
    return servers.connect_subscription(forms.SubscriptionForm(url=url, **given.naming()))


def _sign_in(kind: str, given: _Given) -> list[str]:
    from staffroom.connect.vendors import SigningIn

    client = given.asked(
        "client_id", "Your app's client id (empty: the saved one)", "应用的客户端 ID（留空用已保存的）"
    )
    secret = _secret("Client secret", "客户端密钥") if client and kind == "google" else ""
    form = {"kind": kind, "address": given["address"], "tenant": given["tenant"], **given.naming()}
    signing_in = SigningIn(forms.SignInForm(client_id=client, client_secret=secret, **form), given["port"] or 0)
    print(say("Sign in at this address:", "请在此地址登录："), signing_in.url, sep="\n", flush=True)
    if not given["no_browser"]:
        webbrowser.open(signing_in.url)
    return signing_in.finish()


def _list(given: _Given) -> list[str]:
    state = overview.read()
    model = state["model"]
    lines = [say("Model: ", "模型：") + (model["name"] or say("none", "无")), *[model["note"]] * bool(model["saved"])]
    for account in state["accounts"]:
        parts = [say("mail", "邮件")] * account["mail"] + [say("calendar", "日历")] * account["calendar"]
        vendor = [account["kind"].title()] * (account["kind"] != "standard")
        details = filter(None, [account["address"], *account["aliases"], *vendor, *parts])
        lines.append(f"{account['name']}: {', '.join(details)}. {account['note']}")
    return list(filter(None, lines))


def _change(given: _Given) -> list[str]:
    form = forms.ChangeForm(name=given["name"], aliases=given["alias"] or None, first=bool(given["first"]))
    return keeping.change(given["account"], form)


_JOBS: dict[str, Callable[[_Given], list[str]]] = {
    "model": _model,
    "mail": _mail,
    "calendar": _calendar,
    "subscription": _subscription,
    "google": lambda given: _sign_in("google", given),
    "microsoft": lambda given: _sign_in("microsoft", given),
    "list": _list,
    "change": _change,
    "remove": lambda given: keeping.remove(given["account"]),
}
