"""Which model plays a role, and the client for it."""

import asyncio
import os
import threading
from functools import lru_cache

from langchain_core.language_models import BaseChatModel

from staffroom import settings
from staffroom.bridge import in_thread
from staffroom.desk import say
from staffroom.errors import ServiceError

DEFAULT = "deepseek:deepseek-flash"
Model = str | BaseChatModel

_building = threading.Lock()


def choose(role: str, declared: Model | None, for_role: str | None, for_all: str | None) -> Model:
    """A choice for one role beats a choice for all, and at each level the run's context beats the settings."""
    by_role = for_role or settings.text(f"STAFFROOM_{role.upper()}_MODEL") or declared
    return by_role or for_all or settings.text("STAFFROOM_MODEL", DEFAULT)


def key_setting(model: Model) -> str:
    provider = model.partition(":")[0] if isinstance(model, str) else "the model's"
    return "DEEPSEEK_API_KEY" if provider.startswith("deepseek") else f"{provider.upper()}_API_KEY"


async def client(model: Model) -> BaseChatModel:
    if not isinstance(model, str):
        return model
    loop = asyncio.get_running_loop()

    def build() -> BaseChatModel:
        access = tuple(sorted((name, os.environ[name]) for name in os.environ if "_API_" in name or "_BASE" in name))
        with _building:
            return _client(model, settings.switch("STAFFROOM_THINKING"), loop, access)

    return await in_thread(build)


@lru_cache(32)
def _client(model: str, thinking: bool, _loop: object, _access: object) -> BaseChatModel:
    """Kept for each event loop, which owns the connections, and for each set of keys and addresses."""
    if model.startswith("deepseek"):
        if not settings.text("DEEPSEEK_API_KEY"):
            raise ServiceError(
                say(
                    "No model key is set. Put DEEPSEEK_API_KEY in .env or the environment and restart, "
                    "or choose another model with STAFFROOM_MODEL.",
                    "尚未设置模型密钥。请在 .env 或环境变量中设置 DEEPSEEK_API_KEY 后重启，"
                    "或用 STAFFROOM_MODEL 选择其他模型。",
                )
            )
        from staffroom.models.deepseek import connect

        return connect(model.removeprefix("deepseek:"), thinking)
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(model)
    except Exception as error:  # Each provider raises its own kind for a missing key or package.
        # A validation error repeats its input, key and all, after this mark.
        reason = str(error).partition("[type=")[0]
        raise ServiceError(
            say(
                f"The model {model!r} could not be set up. Check STAFFROOM_MODEL and {key_setting(model)}. {reason}",
                f"无法使用模型 {model!r}。请检查 STAFFROOM_MODEL 和 {key_setting(model)}。{reason}",
            )
        ) from None
