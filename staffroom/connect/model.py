"""Connecting a model."""

import httpx
from langchain_core.messages import HumanMessage

from staffroom.accounts import store
from staffroom.bridge import wait
from staffroom.connect import leaving, overview
from staffroom.connect.forms import ModelForm
from staffroom.desk import say
from staffroom.errors import BadInput, ServiceError
from staffroom.models import chosen, faults
from staffroom.models.call import Guarded, explained
from staffroom.models.clients import address_setting, client
from staffroom.services.exchange import is_loopback

QUESTION = "Reply with the word OK."
KEYLESS = ("ollama", "local")


def diagnose(model: str) -> str:
    try:
        Guarded(wait(client(model))).invoke([HumanMessage(QUESTION)])
    except faults.Unusable:
        raise ServiceError(
            say(
                f"What answered for {model} gave no usable reply. Check {address_setting(model)}: many end in /v1.",
                f"{model} 的服务器没有给出可用的回复。请检查 {address_setting(model)}：许多地址以 /v1 结尾。",
            )
        ) from None
    except Exception as error:
        raise ServiceError(explained(error, model)) from None
    return say(f"{model} answers.", f"{model} 可以正常回答。")


def connect(form: ModelForm) -> list[str]:
    choice = chosen.Choice(_model(form), form.url.rstrip("/").removesuffix("/chat/completions"), form.key)
    about = {"name": choice.model, "server": _server(form)}
    if not form.key and form.provider not in KEYLESS:
        raise BadInput(say("Give the provider's key.", "请填写服务商的密钥。"))
    with chosen.on_trial(choice):
        finding = diagnose(choice.model)
    leaving.stop_if_left()
    with store.changing() as records:
        record = records.put(store.MODEL, about, {"url": choice.url, "key": choice.key})
    return [finding, *filter(None, [overview.where_kept(record), overview.model_note()])]


def _model(form: ModelForm) -> str:
    provider = "openai" if form.provider == "local" else form.provider
    if not form.model and provider != "deepseek":
        raise BadInput(say("Give the model's name, as its provider writes it.", "请填写模型名称，写法以服务商为准。"))
    return f"{provider}:{form.model.removeprefix(f'{provider}:')}" if form.model else chosen.DEFAULT


def _server(form: ModelForm) -> str:
    if not form.url and form.provider != "local":
        return ""
    try:
        url = httpx.URL(form.url)
        if url.scheme not in ("http", "https") or not url.host or url.userinfo or (url.port or 0) > 65535:
            raise ValueError
    except ValueError, httpx.InvalidURL:
        raise BadInput(
            say(
                "Give the server's address, such as https://host/v1 or http://127.0.0.1:1234/v1, with no key in it.",
                "请填写服务器地址，例如 https://host/v1 或 http://127.0.0.1:1234/v1，其中不要包含密钥。",
            )
        ) from None
    if form.key and url.scheme == "http" and not is_loopback(url):
        raise BadInput(say("A key goes to another machine only over https.", "密钥只能通过 https 发往其他机器。"))
    return url.netloc.decode()
