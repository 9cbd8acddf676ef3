"""Chooses which of OpenAI's two APIs to use, its address, and the header for the key."""

import re
from collections.abc import Mapping
from typing import Literal

from yarl import URL

from turngate.suite.agent_settings import ModelSettings

Api = Literal["responses", "chat"]

OPENAI_URL = "https://api.openai.com/v1"

_PATHS: dict[Api, str] = {"responses": "/responses", "chat": "/chat/completions"}
_AZURE_DOMAINS = (".azure.com", ".azure.us", ".azure.cn")
_CHAT_ONLY_MODELS = r"-search-|-audio"
_LEAST_RESPONSES_TOKENS = 16


def chosen_api(settings: ModelSettings, base: URL) -> Api:
    """Picks Responses on OpenAI's own address, unless the settings need Chat Completions."""
    if settings.api is not None:
        return settings.api
    for api, path in _PATHS.items():
        if base.path.rstrip("/").endswith(path):
            return api
    # Regions have hosts such as eu.api.openai.com.
    if not f".{base.host}".endswith(".api.openai.com"):
        return "chat"
    needs_chat = (
        settings.chat_parameters()
        or re.search(_CHAT_ONLY_MODELS, settings.model)
        or (settings.max_tokens or _LEAST_RESPONSES_TOKENS) < _LEAST_RESPONSES_TOKENS
    )
    return "chat" if needs_chat else "responses"


def is_azure(settings: ModelSettings, base: URL) -> bool:
    return bool(settings.api_version) or (base.host or "").endswith(_AZURE_DOMAINS)


def key_header(settings: ModelSettings, base: URL, key: str | None) -> Mapping[str, str]:
    if not key:
        return {}
    return {"api-key": key} if is_azure(settings, base) else {"Authorization": f"Bearer {key}"}


def endpoint(settings: ModelSettings, base: URL, api: Api) -> str:
    path = base.path.rstrip("/").removesuffix(_PATHS["chat"]).removesuffix(_PATHS["responses"])
    if is_azure(settings, base):
        if api == "responses":
            # It takes the deployment as `model`.
            path = path.partition("/deployments/")[0]
        if path in ("", "/openai"):
            if (settings.api_version or base.query.get("api-version")) in (None, "v1", "preview"):
                path = "/openai/v1"
            else:
                path = f"/openai/deployments/{settings.model}" if api == "chat" else "/openai"
    url = base.with_path(f"{path}{_PATHS[api]}").with_query(base.query)
    if settings.api_version:
        url = url.update_query({"api-version": settings.api_version})
    return str(url)
