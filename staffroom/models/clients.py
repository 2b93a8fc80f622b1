"""Which model plays a role, and the client for it."""

import asyncio
import os
import re
import threading
from functools import lru_cache
from typing import Any

from langchain_core.language_models import BaseChatModel

from staffroom import settings
from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.models.chosen import Choice, choice_for, default_model, is_chosen
from staffroom.models.providers import Model, provider_of

_READ_BY_CLIENTS = re.compile("_API_|_BASE|OLLAMA_|_ENDPOINT|STAFFROOM_THINKING")

_building = threading.Lock()


def choose(role: str, declared: Model | None, for_role: str | None, for_all: str | None) -> Model:
    """A choice for one role beats a choice for all, and at each level the run's context beats the settings."""
    by_role = for_role or settings.text(f"STAFFROOM_{role.upper()}_MODEL") or declared
    return by_role or for_all or default_model()


def key_setting(model: Model) -> str:
    if is_chosen(model):
        return say("the key in Settings", "“设置”中的密钥")
    return provider_of(model).key or say("the provider's key", "模型服务商的密钥")


def address_setting(model: Model) -> str:
    return say("the address in Settings", "“设置”中的地址") if is_chosen(model) else provider_of(model).address


def name_setting(model: Model) -> str:
    """The setting that names this model, which may be one role's."""
    naming = (name for name in os.environ if re.fullmatch(r"STAFFROOM_\w*MODEL", name) and settings.text(name) == model)
    otherwise = say("the model in Settings", "“设置”中的模型") if is_chosen(model) else "STAFFROOM_MODEL"
    return min(naming, key=len, default=otherwise)


def without_secrets(text: str, model: Model) -> str:
    if (choice := choice_for(model)) and len(choice.key) > 5:
        text = text.replace(choice.key, "…")
    for name in os.environ:
        if name.endswith(("_KEY", "_TOKEN")) and len(secret := settings.text(name)) > 5:
            text = text.replace(secret, "…")
    return text


async def client(model: Model) -> BaseChatModel:
    if not isinstance(model, str):
        return model
    loop = asyncio.get_running_loop()

    def build() -> BaseChatModel:
        access = tuple(sorted((name, os.environ[name]) for name in os.environ if _READ_BY_CLIENTS.search(name)))
        choice = choice_for(model)
        with _building:
            return _client(model, choice, loop, access)

    return await in_thread(build)


@lru_cache(32)
def _client(model: str, choice: Choice | None, _loop: object, _access: object) -> BaseChatModel:
    """Kept for each event loop, which owns the connections, and for each set of keys and addresses."""
    _check_key(model, choice)
    try:
        connected = _connect(model, _options(model, choice) if choice else {})
    except ServiceError:
        raise
    except Exception as error:  # Each provider raises its own kind.
        raise ServiceError(_not_set_up(model, error)) from None
    if hasattr(connected, "stream_chunk_timeout"):
        # Its 120 seconds would come before a longer STAFFROOM_MODEL_TIMEOUT, which covers the whole call.
        connected.stream_chunk_timeout = None
    return connected


def _check_key(model: str, choice: Choice | None) -> None:
    provider = provider_of(model)
    key = choice.key if choice else settings.text(provider.key)
    if provider.name == "deepseek" and not key:
        raise ServiceError(
            say(
                "No model key is set. Add one in Settings on the page, or run `staffroom connect`. "
                "Or put DEEPSEEK_API_KEY in .env or the environment, and restart.",
                "尚未设置模型密钥。请在页面的“设置”中添加，或运行 `staffroom connect`。"
                "也可以在 .env 或环境变量中设置 DEEPSEEK_API_KEY 后重启。",
            )
        )
    if not (key.isascii() and key.isprintable()):
        raise ServiceError(
            say(
                f"No key has a character like one in {key_setting(model)}. Copy the key again.",
                f"{key_setting(model)} 含有密钥中不应出现的字符。请重新复制密钥。",
            )
        )


def _options(model: str, choice: Choice) -> dict[str, Any]:
    # Given no key, a client would send the one in the environment.
    key, address = choice.key or "none", {"base_url": choice.url} if choice.url else {}
    if provider_of(model).name == "ollama":
        return address | {"client_kwargs": {"headers": {"Authorization": f"Bearer {key}"}}}
    return address | {"api_key": key}


def _connect(model: str, options: dict[str, Any]) -> BaseChatModel:
    provider = provider_of(model).name
    name = model.removeprefix(f"{provider}:")
    if provider == "deepseek":
        from staffroom.models import deepseek

        return deepseek.connect(name, settings.switch("STAFFROOM_THINKING"), **options)
    if provider == "google_genai":
        from staffroom.models import gemini

        return gemini.connect(name, **options)
    if provider == "ollama":
        from staffroom.models import ollama

        return ollama.connect(name, int(settings.number("STAFFROOM_OLLAMA_CONTEXT", ollama.CONTEXT)), **options)
    from langchain.chat_models import init_chat_model

    # At any address but OpenAI's own, such as Qwen's, the client does not ask for a stream's token counts.
    options = options | ({"stream_usage": True} if provider == "openai" else {})
    return init_chat_model(model, **options)


def _not_set_up(model: str, error: Exception) -> str:
    if isinstance(error, ImportError):
        missing = re.search(r"langchain[-_][\w-]+", str(error))
        package = missing[0].replace("_", "-") if missing else error.name
        return say(
            f"The model {model!r} needs the package {package}. Install it beside Staffroom and restart.",
            f"模型 {model!r} 需要 {package} 包。请把它安装到 Staffroom 所在的环境后重启。",
        )
    # A validation error repeats its input, key and all, after this mark.
    reason = " ".join(without_secrets(str(error).partition("[type=")[0], model).split())
    names = " / ".join(filter(None, [name_setting(model), provider_of(model).key and key_setting(model)]))
    return say(
        f"The model {model!r} could not be set up. Check {names}. {reason}",
        f"无法使用模型 {model!r}。请检查 {names}。{reason}",
    )
