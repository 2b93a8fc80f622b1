"""Tells a usable reply from one that is not, and words a model's failures for the user."""

import json
import re
from collections.abc import Iterable

from langchain_core.messages import AIMessage

from staffroom import settings
from staffroom.desk import say
from staffroom.models.clients import Model, key_setting

MARKUP = re.compile(r"[<|｜]\s*/?\s*DSML")
_UNFINISHED = {"length", "max_tokens", "content_filter", "insufficient_system_resource", "aborted"}


def flaw(reply: AIMessage, streamed_arguments: Iterable[str], must_finish: bool) -> str:
    """Why nothing may run from this reply, in words for the model; empty if it is sound."""
    reason = reply.response_metadata.get("finish_reason") or reply.response_metadata.get("stop_reason")
    if str(reason).lower() in _UNFINISHED or (must_finish and not reason):
        return "was cut off"
    try:
        # The client completes broken JSON as it streams, so only the raw text shows a cut.
        for arguments in streamed_arguments:
            json.loads(arguments or "{}", strict=False)
    except ValueError:
        return "had arguments that are not valid JSON"
    if reply.invalid_tool_calls:
        return "had arguments that are not valid JSON"
    if MARKUP.search(reply.text):
        return "had call markup as text instead of a tool call"
    return "" if reply.tool_calls or reply.text.strip() else "was empty"


def is_filter(error: Exception) -> bool:
    return getattr(error, "status_code", None) == 400 and "Content Exists Risk" in str(error)


def unusable(why: str) -> str:
    return say(
        f"The model's reply {why}, so nothing was taken from it. Please ask again.",
        "模型的回复不完整或无法使用，因此未采用。请再问一次。",
    )


def explain(error: Exception, model: Model) -> str:
    status, key = getattr(error, "status_code", None), key_setting(model)
    if isinstance(error, TimeoutError):
        return say(
            "The model did not answer in time. Try again, or raise STAFFROOM_MODEL_TIMEOUT.",
            "模型未能及时回答。请重试，或调高 STAFFROOM_MODEL_TIMEOUT。",
        )
    if is_filter(error):
        return say(
            "The model provider's content filter refused this request. Try wording it differently.",
            "模型服务商的内容过滤拒绝了这个请求。请换一种说法。",
        )
    if status in (401, 403):
        return say(
            f"The model provider refused the key ({status}). Check {key}.",
            f"模型密钥被拒绝（{status}）。请检查 {key}。",
        )
    if status == 402:
        return say(
            "The model account has no balance left (402). Top it up and ask again.",
            "模型账户余额不足（402）。请充值后再问。",
        )
    if status is None:
        address = key.replace("_KEY", "_BASE")
        return say(
            f"The model could not be reached ({type(error).__name__}). Check the network and {address}.",
            f"无法连接模型（{type(error).__name__}）。请检查网络和 {address} 后再问。",
        )
    if status == 429 or status >= 500:
        return say(
            f"The model provider is busy ({status}). Try again in a minute.", f"模型服务繁忙（{status}）。请稍后再试。"
        )
    reason = str(error).replace(settings.text(key, "\0"), "…")[:300]
    return say(
        f"The model provider refused the request. Check STAFFROOM_MODEL. It said: {reason}",
        f"模型服务商拒绝了请求。请检查 STAFFROOM_MODEL。原因：{reason}",
    )
