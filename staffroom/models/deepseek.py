"""What DeepSeek's API needs that its LangChain client does not do."""

from typing import Any

import openai
from langchain_core.language_models import LanguageModelInput
from langchain_deepseek import ChatDeepSeek


class DeepSeek(ChatDeepSeek):
    thinking: bool = False

    def _get_request_payload(self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any) -> dict:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        payload["extra_body"] = {"thinking": {"type": "enabled" if self.thinking else "disabled"}}
        for message, sent in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            if self.thinking and sent["role"] == "assistant":
                # A turn without this field is refused, even one that code wrote.
                sent["reasoning_content"] = message.additional_kwargs.get("reasoning_content") or ""
        return payload


def connect(name: str, thinking: bool, **access: Any) -> DeepSeek:
    # The client's own transport closes itself on whichever event loop collects it, which fails on any other.
    transport = openai.DefaultAsyncHttpxClient(timeout=None)
    return DeepSeek(
        model=name,
        thinking=thinking,
        stream_usage=True,
        stream_chunk_timeout=None,
        http_async_client=transport,
        **access,
    )
