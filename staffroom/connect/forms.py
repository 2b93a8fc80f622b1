"""What the user fills in. A form is whole: no stored password or key is ever added to it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

_ONE_LINE = r"^[^\x00-\x1f\x7f]*$"
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000, pattern=_ONE_LINE)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=80, pattern=_ONE_LINE)]
Password = Annotated[str, StringConstraints(max_length=4000, pattern=_ONE_LINE)]
Tenant = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^([A-Za-z0-9][A-Za-z0-9.-]{0,99})?$")]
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
    password: Password = Field("", repr=False)
    user: Text = ""
    imap: Text = ""
    smtp: Text = ""
    caldav: Text = ""


class CalendarForm(AccountForm):
    url: Text = Field(repr=False)
    user: Text = ""
    password: Password = Field("", repr=False)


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
