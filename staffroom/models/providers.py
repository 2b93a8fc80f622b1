"""The settings that each provider's client really reads, so that advice names ones that exist."""

from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel

from staffroom import settings

Model = str | BaseChatModel


@dataclass(frozen=True)
class Provider:
    name: str
    keys: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """The name of the key's setting. Empty if there is none, or we do not know it."""
        return _in_use(self.keys)

    @property
    def address(self) -> str:
        return _in_use(self.addresses)


_KNOWN = {
    known.name: known
    for known in (
        Provider("deepseek", ("DEEPSEEK_API_KEY",), ("DEEPSEEK_API_BASE",)),
        Provider("openai", ("OPENAI_API_KEY",), ("OPENAI_API_BASE", "OPENAI_BASE_URL")),
        Provider("azure_openai", ("AZURE_OPENAI_API_KEY",), ("AZURE_OPENAI_ENDPOINT",)),
        Provider("anthropic", ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL")),
        Provider("google_genai", ("GOOGLE_API_KEY", "GEMINI_API_KEY"), ("GOOGLE_GEMINI_BASE_URL",)),
        Provider("ollama", ("OLLAMA_API_KEY",), ("OLLAMA_HOST",)),
        Provider("groq", ("GROQ_API_KEY",)),
        Provider("mistralai", ("MISTRAL_API_KEY",)),
        Provider("openrouter", ("OPENROUTER_API_KEY",)),
        Provider("xai", ("XAI_API_KEY",)),
    )
}
_BY_FAMILY = {"deepseek": "deepseek", "gpt-": "openai", "claude": "anthropic", "gemini": "google_genai"}


def provider_of(model: Model) -> Provider:
    if not isinstance(model, str):
        packages = (kind.__module__.partition(".")[0].removeprefix("langchain_") for kind in type(model).__mro__)
        name = next((package for package in packages if package in _KNOWN), "")
    elif ":" in model:
        name = model.partition(":")[0]
    else:
        name = next((name for family, name in _BY_FAMILY.items() if model.startswith(family)), "")
    return _KNOWN.get(name) or Provider(name)


def _in_use(names: tuple[str, ...]) -> str:
    return next(filter(settings.text, names), names[0] if names else "")
