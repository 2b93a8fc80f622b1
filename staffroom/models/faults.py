"""Tells a usable reply from one that is not, and words a model's failures for the user."""

import json
import re
from collections.abc import Iterable, Iterator

from langchain_core.exceptions import ContextOverflowError, ModelConnectionError, ModelRefusalError, ModelTimeoutError
from langchain_core.messages import AIMessage

from staffroom.desk import say
from staffroom.errors import ServiceError
from staffroom.models.clients import address_setting, key_setting, name_setting, without_secrets
from staffroom.models.providers import Model, provider_of

MARKUP = re.compile(
    r'[<|｜]\s*/?\s*DSML|\A\s*<(?:tool_call|tools)>\s*\{\s*"name"|\{\s*"name":\s*"transfer_to_\w+",\s*"arguments"'
)

_FILTERED = "was stopped by the provider's content filter"
_FILTER_REASONS = {"content_filter", "sensitive", "refusal", "safety", "recitation", "blocklist", "prohibited_content"}
_CUT_REASONS = {"length", "max_tokens", "model_length", "insufficient_system_resource", "aborted", "error"}
# These always say why a reply ended, and keep adding reasons, so only the good ones are listed.
_WHOLE_REASONS = {
    "anthropic": {"end_turn", "tool_use", "stop_sequence"},
    "google_genai": {"stop"},
    "google_vertexai": {"stop"},
    "ollama": {"stop"},
}

# Providers disagree on statuses: a bad key is 400 at Gemini, and no credit is 400, 402, 403 or 429.
_FILTER = re.compile(
    r"Content Exists Risk|data_?inspection_?failed|inappropriate content|content_?filter|content_policy_violation"
    r"|敏感内容",
    re.I,
)
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)|resolve authentication|authentication failed", re.I)
_SPENT = re.compile(
    r"insufficient_quota|exceeded.(your )?current.quota|credit balance|usage limit|Arrearage|FreeTierOnly|余额不足",
    re.I,
)
# Gemini and Qwen call their limits for one minute a quota too.
_SPENT_FOR_A_MINUTE = re.compile(r"\A(?!.*(PerDay|limit: 0\b)).*PerMinute|Allocated quota exceeded|#token-limit", re.S)
_REGION = re.compile(r"unsupported_country|location is not supported", re.I)
_NO_MEMORY = re.compile(r"requires more system memory|out of memory", re.I)
_NO_MODEL = re.compile(r"Model Not Exist|model_not_found", re.I)
_TOO_LONG = re.compile(r"maximum context length|Range of input length", re.I)


def flaw(reply: AIMessage, streamed_arguments: Iterable[str], must_finish: bool) -> str:
    """Why nothing may run from this reply, in words for the model; empty if it is sound."""
    about = reply.response_metadata
    reason = str(about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason") or "").lower()
    whole = _WHOLE_REASONS.get(about.get("model_provider", ""))
    if reason in _FILTER_REASONS:
        return _FILTERED
    if reason == "malformed_function_call":
        return "had arguments that are not valid JSON"
    if reason in _CUT_REASONS or (must_finish and not reason) or (whole and reason not in whole):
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
    # In the middle of a stream an error has no status of its own.
    return isinstance(error, ModelRefusalError) or (_status(error) in (0, 400) and bool(_FILTER.search(_text(error))))


class Unusable(ServiceError):
    """A reply came, and nothing could be taken from it."""


def unusable(why: str) -> str:
    in_chinese = "被服务商的内容过滤拦截" if why == _FILTERED else "不完整或无法使用"
    return say(
        f"The model's reply {why}, so nothing was taken from it. Please ask again.",
        f"模型的回复{in_chinese}，因此未采用。请再问一次。",
    )


def explain(error: Exception, model: Model) -> str:
    return without_secrets(
        say(*(_of_the_account(error, model) or _of_the_request(error, model) or _other(error, model))), model
    )


def _of_the_account(error: Exception, model: Model) -> tuple[str, str] | None:
    status, text, key = _status(error), _text(error), key_setting(model)
    if status == 401 or _BAD_KEY.search(text):
        return (
            f"The model provider refused the key, or none is set. Check {key}.",
            f"模型密钥被拒绝或未设置。请检查 {key}。",
        )
    if status == 402 or (_SPENT.search(text) and not _SPENT_FOR_A_MINUTE.search(text)):
        return (
            "The model account has no balance or quota left. Top it up, or raise its limit, and ask again.",
            "模型账户的余额或额度已用完。请充值或提高额度后再问。",
        )
    if _REGION.search(text):
        return (
            f"The model provider does not serve your country or region. Choose another with {name_setting(model)}.",
            f"模型服务商不向你所在的国家或地区提供服务。请用 {name_setting(model)} 另选一家。",
        )
    if status == 403:
        return (
            f"The model provider refused access (403). Check {key}. It said: {_quoted(error, model)}",
            f"模型服务商拒绝访问（403）。请检查 {key}。原因：{_quoted(error, model)}",
        )
    return None


def _of_the_request(error: Exception, model: Model) -> tuple[str, str] | None:
    provider, setting = provider_of(model), name_setting(model)
    if is_filter(error):
        return (
            "The model provider's content filter refused this request. Try wording it differently.",
            "模型服务商的内容过滤拒绝了这个请求。请换一种说法。",
        )
    if isinstance(error, ContextOverflowError) or _TOO_LONG.search(_text(error)):
        return (
            f"This is more text than the model can read. Send less, start a new thread, or change {setting}.",
            f"内容超出了模型能读取的长度。请缩短内容、另开对话，或更换 {setting}。",
        )
    if provider.name == "ollama" and _NO_MEMORY.search(_text(error)):
        return (
            f"Ollama has too little memory. Lower STAFFROOM_OLLAMA_CONTEXT, or choose a smaller model with {setting}.",
            f"Ollama 内存不足。请调低 STAFFROOM_OLLAMA_CONTEXT，或用 {setting} 换一个更小的模型。",
        )
    if _status(error) != 404 and not _NO_MODEL.search(_text(error)):
        return None
    name = model.removeprefix(f"{provider.name}:") if isinstance(model, str) else getattr(model, "model", "")
    if provider.name == "ollama":
        return (
            f"Ollama does not have the model {name}. Run `ollama pull {name}`, or check {setting}.",
            f"Ollama 中没有模型 {name}。请运行 `ollama pull {name}`，或检查 {setting}。",
        )
    names = " / ".join(filter(None, [setting, address_setting(model)]))
    return f"The provider does not know the model {name}. Check {names}.", f"服务商没有模型 {name}。请检查 {names}。"


def _other(error: Exception, model: Model) -> tuple[str, str]:
    status, kind, address = _status(error), type(error).__name__, address_setting(model)
    if not status and (cause := _connection_fault(error)):
        return (
            f"The model could not be reached ({cause}). Check the network{address and f' and {address}'}.",
            f"无法连接模型（{cause}）。请检查网络{address and f'和 {address}'}。",
        )
    if isinstance(error, TimeoutError | ModelTimeoutError):
        return (
            "The model did not answer in time. Try again, or raise STAFFROOM_MODEL_TIMEOUT.",
            "模型未能及时回答。请重试，或调高 STAFFROOM_MODEL_TIMEOUT。",
        )
    if status in (429, 502, 503, 504, 529):
        return (
            f"The model provider is busy ({status}). Try again in a minute.",
            f"模型服务繁忙（{status}）。请稍后再试。",
        )
    if 400 <= status < 500:
        return (
            f"The model provider refused the request. Check {name_setting(model)}. It said: {_quoted(error, model)}",
            f"模型服务商拒绝了请求。请检查 {name_setting(model)}。原因：{_quoted(error, model)}",
        )
    return (
        f"The model call failed ({status or kind}). Try again in a minute. The reason given: {_quoted(error, model)}",
        f"模型调用失败（{status or kind}）。请稍后再试。原因：{_quoted(error, model)}",
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _status(error: Exception) -> int:
    """The HTTP status of a refusal, or 0. Gemini's client wraps the error that has it, as `code`."""
    found = (getattr(cause, name, None) for cause in _causes(error) for name in ("status_code", "code"))
    return next((status for status in found if isinstance(status, int) and 400 <= status < 600), 0)


def _connection_fault(error: Exception) -> str:
    """The name of the fault, if it is one. The clients stand on several HTTP libraries, so they are told by name."""
    transport = {"TransportError", "ClientConnectionError", "InvalidURL", "NonHttpUrlClientError"}
    if isinstance(error, ModelTimeoutError):
        return ""
    known = isinstance(error, ModelConnectionError | ConnectionError)
    return type(error).__name__ if known or transport & {kind.__name__ for kind in type(error).__mro__} else ""


def _text(error: Exception) -> str:
    return f"{error} {getattr(error, 'body', '')}"


def _quoted(error: Exception, model: Model) -> str:
    # Secrets go first: the cut could leave half of one.
    return " ".join(without_secrets(str(error), model).split())[:300]
