"""The error bodies are model-written, in the shapes that the providers document. None came from a live service."""

import sys

import pytest

from staffroom.desk import Desk, at
from staffroom.errors import ServiceError
from staffroom.models import clients, faults
from tests.models.servers import KEY, MODELS, Raw


def error(status, message, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


def google(status, name, message, **detail):
    body = {"code": status, "status": name, "message": message, "details": [detail] if detail else []}
    return Raw(status, {"error": body})


QUOTA = "You exceeded your current quota, please check your plan and billing details."
REFUSALS = [
    ("gemini", google(400, "INVALID_ARGUMENT", "API key not valid.", reason="API_KEY_INVALID"), "Check GOOGLE_API_KEY"),
    ("gemini", google(404, "NOT_FOUND", "models/gemini-x is not found"), "model gemini-x. Check STAFFROOM_MODEL"),
    ("gemini", google(429, "RESOURCE_EXHAUSTED", QUOTA, quotaId="RequestsPerDayPerProject"), "quota left"),
    ("gemini", google(429, "RESOURCE_EXHAUSTED", QUOTA, quotaId="RequestsPerMinutePerProject"), "busy"),
    ("gemini", google(400, "FAILED_PRECONDITION", "User location is not supported"), "your country or region"),
    ("gemini", google(503, "UNAVAILABLE", "The model is overloaded."), "busy"),
    ("gemini", Raw(200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), "content filter"),
    ("ollama", Raw(404, {"error": "model 'qwen3:8b' not found"}), "ollama pull qwen3:8b"),
    ("ollama", Raw(400, {"error": "qwen3:8b does not support tools"}), "does not support tools"),
    ("ollama", Raw(500, {"error": "model requires more system memory"}), "Lower STAFFROOM_OLLAMA_CONTEXT"),
    ("anthropic", error(401, f"invalid x-api-key {KEY}"), "Check ANTHROPIC_API_KEY"),
    ("anthropic", error(404, "model: claude-x"), "model claude-x. Check STAFFROOM_MODEL"),
    ("anthropic", error(400, "Your credit balance is too low to access the API."), "Top it up"),
    ("anthropic", error(400, "prompt is too long: 210000 tokens > 200000 maximum"), "more text than"),
    ("anthropic", error(529, "Overloaded"), "busy"),
    ("qwen", error(401, "Incorrect API key provided.", code="invalid_api_key"), "Check OPENAI_API_KEY"),
    ("qwen", error(404, "The model does not exist.", code="model_not_found"), "STAFFROOM_MODEL / OPENAI_API_BASE"),
    ("qwen", error(429, QUOTA, code="insufficient_quota"), "quota left"),
    ("qwen", error(400, "Access denied.", code="Arrearage"), "Top it up"),
    ("qwen", error(403, "The free tier is exhausted.", code="AllocationQuota.FreeTierOnly"), "Top it up"),
    ("qwen", error(403, f"{KEY} is from a region that is not supported"), "region that is not supported"),
    ("qwen", error(403, "Not supported.", code="unsupported_country_region_territory"), "your country or region"),
    ("qwen", error(429, "Allocated quota exceeded, please increase it.", code="insufficient_quota"), "busy"),
    ("qwen", error(429, "Free allocated quota exceeded.", code="insufficient_quota"), "quota left"),
    ("qwen", error(400, "输入可能包含不安全或敏感内容", code="1301"), "filter"),
    ("qwen", error(429, "Too many requests.", code="limit_requests"), "busy"),
    ("qwen", error(400, "Input data may contain inappropriate content.", code="data_inspection_failed"), "filter"),
]


async def failure(ask):
    with pytest.raises(Exception) as raised:
        await ask()
    return raised.value


@pytest.mark.parametrize(("provider", "reply", "words"), REFUSALS)
async def test_a_refusal_is_given_its_true_cause(server, ask, provider, reply, words):
    server.replies = [reply]
    raised = await failure(ask)
    told = faults.explain(raised, MODELS[provider])
    assert words in told and KEY not in told and "could not be reached" not in told
    assert faults.is_filter(raised) == ("filter" in words)
    with at(Desk(language="zh")):
        assert "请" in faults.explain(raised, MODELS[provider])


@pytest.mark.parametrize(("provider", "ask"), [("qwen", "streamed")], indirect=["ask"])
async def test_qwens_filter_is_known_in_the_middle_of_a_stream(server, ask):
    server.replies = [error(200, "Output data was refused.", code="data_inspection_failed")]
    assert faults.is_filter(await failure(ask))


async def test_a_server_that_hangs_up_is_blamed_on_the_address_that_was_used(server, ask, provider):
    server.replies = [None]
    told = faults.explain(await failure(ask), MODELS[provider])
    address = told.rstrip(".").rpartition(" ")[2]
    assert "could not be reached" in told and server.settings(provider)[address] == server.url


@pytest.mark.parametrize("provider", ["gemini", "anthropic", "qwen"])
@pytest.mark.parametrize("key", ["", "你的密钥"])
async def test_a_missing_or_impossible_key_is_named(server, ask, provider, monkeypatch, key):
    setting = clients.key_setting(MODELS[provider])
    assert server.settings(provider)[setting] == KEY
    monkeypatch.setenv(setting, key) if key else monkeypatch.delenv(setting)
    raised = await failure(ask)
    assert setting in (str(raised) if isinstance(raised, ServiceError) else faults.explain(raised, MODELS[provider]))
    assert not server.requests


@pytest.mark.parametrize("provider", ["qwen"])
async def test_the_setting_of_the_role_is_named(server, ask, monkeypatch):
    monkeypatch.setenv("STAFFROOM_ROLE_MODEL", "openai:typo")
    server.replies = [error(404, "No such model.")]
    assert "typo. Check STAFFROOM_ROLE_MODEL" in faults.explain(await failure(ask), "openai:typo")


async def test_a_missing_package_or_provider_is_not_blamed_on_a_key(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_groq", None)
    for name, words in {"groq:any": "package langchain-groq", "qwen:qwen-plus": "Check STAFFROOM_MODEL"}.items():
        with pytest.raises(ServiceError, match=words) as raised:
            await clients.client(name)
        assert "_API_KEY" not in str(raised.value)
