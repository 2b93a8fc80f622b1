"""What the user fills in. A form is whole: no stored password or key is ever added to it."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from staffroom.speech import say

_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"


def _as_meant(pasted: object) -> object:
    """Copying brings along unseen marks, spaces at the ends, and no-break spaces, as in Google's app passwords."""
    if not isinstance(pasted, str):
        return pasted
    return re.sub("[\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]", "", pasted).replace("\xa0", " ").strip()


_PASTED = BeforeValidator(_as_meant)
Text = Annotated[str, StringConstraints(max_length=4000, pattern=_ONE_LINE), _PASTED]
Name = Annotated[str, StringConstraints(max_length=80, pattern=_ONE_LINE), _PASTED]
Tenant = Annotated[str, StringConstraints(pattern=r"^([A-Za-z0-9][A-Za-z0-9.-]{0,99})?$"), _PASTED]
Aliases = Annotated[list[Text], Field(max_length=50)]

ModelProvider = Literal["deepseek", "openai", "anthropic", "google_genai", "ollama", "local"]


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)


class ModelForm(Form):
    provider: ModelProvider = "deepseek"
    model: Text = ""
    url: Text = ""
    key: Text = Field("", repr=False)


class AccountForm(Form):
    name: Name = ""
    aliases: Aliases = []


class MailForm(AccountForm):
    address: Text
    password: Text = Field("", repr=False)
    user: Text = ""
    imap: Text = ""
    smtp: Text = ""
    caldav: Text = ""


class CalendarForm(AccountForm):
    url: Text = Field(repr=False)
    user: Text = ""
    password: Text = Field("", repr=False)


class SubscriptionForm(AccountForm):
    url: Text = Field(repr=False)


class SignInForm(AccountForm):
    kind: Literal["google", "microsoft"]
    address: Text = ""
    client_id: Text = ""
    client_secret: Text = Field("", repr=False)
    tenant: Tenant = ""


class ChangeForm(Form):
    """No server can be changed here, since the stored password would then go to it."""

    name: Name = ""
    aliases: Aliases | None = None
    first: bool = False


def explain(error: ValidationError) -> str:
    said = []
    for fault in error.errors():
        field = str(fault["loc"][0]) if fault["loc"] else "form"
        if fault["type"] in ("string_too_long", "too_long"):
            most = fault["ctx"]["max_length"]
            said.append(say(f"“{field}” is too long. The limit is {most}.", f"“{field}”太长，上限是 {most}。"))
        elif fault["type"] != "string_pattern_mismatch":
            said.append(f"{field}: {fault['msg']}.")
        elif field == "tenant":
            example = "contoso.onmicrosoft.com"
            said.append(
                say(f"The tenant is an id, or a domain such as {example}.", f"租户应为 ID 或域名，例如 {example}。")
            )
        else:
            said.append(
                say(
                    f"“{field}” holds a line break, a tab or another control character. Enter it again.",
                    f"“{field}”含有换行、制表符或其他控制字符，请重新输入。",
                )
            )
    return " ".join(said)
