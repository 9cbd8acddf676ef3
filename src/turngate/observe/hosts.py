"""Tells the hosts whose responses may be reused from those that a pull request could change."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

# Services on which a model's name means the same for every customer. Azure is not among them,
# since what a deployment serves is the team's own configuration.
_PUBLIC_PROVIDER = re.compile(
    r"(?:\w+\.)?api\.openai\.com|api\.anthropic\.com|generativelanguage\.googleapis\.com"
    r"|(?:[\w-]+-)?aiplatform\.googleapis\.com|bedrock-runtime\.[\w-]+\.amazonaws\.com"
    r"|api\.(?:x|mistral|cerebras|fireworks)\.ai|api\.(?:groq|deepseek)\.com|api\.together\.xyz"
    r"|bedrock-mantle\.[\w-]+\.api\.aws|openrouter\.ai"
)


@lru_cache
def may_reuse_from(url: str, model_hosts: tuple[str, ...]) -> bool:
    """Whether the URL is a public provider's, or its `HOST` or `HOST:PORT` is in `model_hosts`."""
    parts = urlsplit(url)
    host, usual_port = parts.hostname or "", 443 if parts.scheme == "https" else 80
    try:
        port = parts.port or usual_port
    except ValueError:
        return False
    if parts.scheme == "https" and port == usual_port and _PUBLIC_PROVIDER.fullmatch(host):
        return True
    name = f"[{host}]" if ":" in host else host
    return any(entry.lower() in (name, f"{name}:{port}") for entry in model_hosts)
