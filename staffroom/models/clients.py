"""Which model plays a role, and the client for it."""

import asyncio
import os
import re
import threading
from functools import lru_cache

from langchain_core.language_models import BaseChatModel

from staffroom import settings
from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.models.providers import Model, provider_of

DEFAULT = "deepseek:deepseek-flash"
_READ_BY_CLIENTS = re.compile("_API_|_BASE|OLLAMA_|_ENDPOINT|STAFFROOM_THINKING")

_building = threading.Lock()


def choose(role: str, declared: Model | None, for_role: str | None, for_all: str | None) -> Model:
    """A choice for one role beats a choice for all, and at each level the run's context beats the settings."""
    by_role = for_role or settings.text(f"STAFFROOM_{role.upper()}_MODEL") or declared
    return by_role or for_all or settings.text("STAFFROOM_MODEL", DEFAULT)


def key_setting(model: Model) -> str:
    return provider_of(model).key or say("the provider's key", "模型服务商的密钥")


def name_setting(model: Model) -> str:
    """The setting that names this model, which may be one role's."""
    naming = (name for name in os.environ if re.fullmatch(r"STAFFROOM_\w*MODEL", name) and settings.text(name) == model)
    return min(naming, key=len, default="STAFFROOM_MODEL")


def without_secrets(text: str) -> str:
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
        with _building:
            return _client(model, loop, access)

    return await in_thread(build)


@lru_cache(32)
def _client(model: str, _loop: object, _access: object) -> BaseChatModel:
    """Kept for each event loop, which owns the connections, and for each set of keys and addresses."""
    _check_key(model)
    try:
        connected = _connect(model)
    except ServiceError:
        raise
    except Exception as error:  # Each provider raises its own kind.
        raise ServiceError(_not_set_up(model, error)) from None
    if hasattr(connected, "stream_chunk_timeout"):
        # Its 120 seconds would come before a longer STAFFROOM_MODEL_TIMEOUT, which covers the whole call.
        connected.stream_chunk_timeout = None
    return connected


def _check_key(model: str) -> None:
    provider = provider_of(model)
    key = settings.text(provider.key)
    if provider.name == "deepseek" and not key:
        raise ServiceError(
            say(
                "No model key is set. Put DEEPSEEK_API_KEY in .env or the environment and restart, "
                "or choose another model with STAFFROOM_MODEL.",
                "尚未设置模型密钥。请在 .env 或环境变量中设置 DEEPSEEK_API_KEY 后重启，"
                "或用 STAFFROOM_MODEL 选择其他模型。",
            )
        )
    if not (key.isascii() and key.isprintable()):
        raise ServiceError(
            say(
                f"{provider.key} holds a character that no key has. Copy the key again.",
                f"{provider.key} 含有密钥中不应出现的字符。请重新复制密钥。",
            )
        )


def _connect(model: str) -> BaseChatModel:
    provider = provider_of(model).name
    name = model.removeprefix(f"{provider}:")
    if provider == "deepseek":
        from staffroom.models import deepseek

        return deepseek.connect(name, settings.switch("STAFFROOM_THINKING"))
    if provider == "google_genai":
        from staffroom.models import gemini

        return gemini.connect(name)
    if provider == "ollama":
        from staffroom.models import ollama

        return ollama.connect(name, int(settings.number("STAFFROOM_OLLAMA_CONTEXT", ollama.CONTEXT)))
    from langchain.chat_models import init_chat_model

    # At any address but OpenAI's own, such as Qwen's, the client does not ask for a stream's token counts.
    return init_chat_model(model, stream_usage=True) if provider == "openai" else init_chat_model(model)


def _not_set_up(model: str, error: Exception) -> str:
    if isinstance(error, ImportError):
        missing = re.search(r"langchain[-_][\w-]+", str(error))
        package = missing[0].replace("_", "-") if missing else error.name
        return say(
            f"The model {model!r} needs the package {package}. Install it beside Staffroom and restart.",
            f"模型 {model!r} 需要 {package} 包。请把它安装到 Staffroom 所在的环境后重启。",
        )
    # A validation error repeats its input, key and all, after this mark.
    reason = " ".join(without_secrets(str(error).partition("[type=")[0]).split())
    names = " / ".join(filter(None, [name_setting(model), provider_of(model).key]))
    return say(
        f"The model {model!r} could not be set up. Check {names}. {reason}",
        f"无法使用模型 {model!r}。请检查 {names}。{reason}",
    )
