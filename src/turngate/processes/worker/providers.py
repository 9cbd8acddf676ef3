"""Classifies providers' errors and finish reasons, whichever way they reach Turngate."""

from __future__ import annotations

import re

# OpenAI's and Azure's codes for a prompt that a policy turned down.
POLICY_BLOCKS = (
    *("content_filter", "content_policy_violation", "invalid_prompt"),
    *("bio_policy", "misalignment_policy_violation"),
)
# Finish reasons, in lower case. Any other ends a whole reply: servers have many words for that.
STOP_REASONS = {
    "refusal": "refusal",
    "step_limit": "step_limit",
    "guardrail": "guardrail",
    **dict.fromkeys(
        (
            *("truncated", "length", "model_length", "incomplete"),
            *("max_tokens", "max_output_tokens", "model_context_window_exceeded"),
        ),
        "truncated",
    ),
    **dict.fromkeys(
        (
            *POLICY_BLOCKS,
            *("content-filter", "content_filtered", "guardrail_intervened", "sensitive"),
            *("safety", "recitation", "blocklist", "prohibited_content", "spii"),
            *("image_safety", "image_prohibited_content", "image_recitation", "model_armor"),
        ),
        "content_filter",
    ),
}
PROVIDER_FAILURES = (
    *("error", "server_error", "network_error", "rate_limit_exceeded"),
    *("abort", "aborted", "insufficient_system_resource", "schema_enforcement_failed"),
)

_READ_CHARACTERS = 4_000
_BAD_KEY = r"invalid_api_key|api[ _-]?key (?:is )?(?:not valid|invalid|expired)"
_NO_QUOTA = (
    r"insufficient_quota|enforced_spend_limit|billing_(?:hard_limit|not_active)"
    r"|reached your [a-z ]{0,30}api usage limits|credit balance is too low to access"
)
# A bank's or a shop's own API may say these too.
_MAYBE_NO_QUOTA = (
    r"credit balance|billing_error|usage limits?\b|spend(?:ing)? (?:limit|cap)"
    r"|organization has been disabled"
)
# The error is about who is asking, and not about what was asked.
_ABOUT_ACCOUNT = (
    r"\b(?:your|this|the|user|caller)(?:'s)? "
    r"(?:organi[sz]ation|workspace|account|project|subscription|plan|location|region|country)\b"
    r"|\bapi key\b|-(?:workspace|organization|project)-id\b|failed_precondition"
)
_PROVIDERS_OWN_WORDS = (
    r"invalid_request_error|failed_precondition|your credit balance is too low|\bapi error: 400"
)
_NO_MODEL = (
    r"model_(?:not_found|decommissioned|deprecated)|deploymentnotfound"
    r"|not_found_error.{0,30}\bmodel: "
)
# A word of the message, not a part of the address that was missed.
_NAMES_MODEL = r"(?<![\w/-])models?\b"
_BUSY = (
    r"\b(?:overloaded_error|rate_limit_error|rate_limit_exceeded"
    r"|error code: (?:429|5\d\d) -|api error: (?:429|5\d\d)\b)"
)
# OpenAI's o series, and GPT from its fifth generation on.
_REASONING_MODEL = r"(?<![a-z0-9])(?:o\d|gpt-(?!35)(?:[5-9]|\d\d))(?![a-z0-9])"


def lasting_cause(status: int | None, words: str, *, from_provider: bool = False) -> str | None:
    """`key`, `quota`, `account` or `model`, for a failure that no retry can mend.

    Without `from_provider`, the error may be from any API that an agent calls.
    """

    def says(pattern: str) -> bool:
        return _says(pattern, words)

    if status in (401, 403) or (status and says(_BAD_KEY)):
        return "key"
    if status == 402 or says(_NO_QUOTA):
        return "quota"
    if status == 400 and (from_provider or says(_PROVIDERS_OWN_WORDS)):
        if says(_MAYBE_NO_QUOTA):
            return "quota"
        if says(_ABOUT_ACCOUNT):
            return "account"
    if says(_NO_MODEL) or (status == 404 and says(_NAMES_MODEL)):
        return "model"
    return "model" if from_provider and status in (404, 405, 410) else None


def is_outage(status: int | None, words: str) -> bool:
    """Tells whether an error that user code met says nothing of that code."""
    if status is not None and (status in (408, 429) or 500 <= status <= 599):
        return True
    return _says(_BUSY, words) or lasting_cause(status, words) is not None


def is_reasoning_model(name: str) -> bool:
    """Whether the name shows one of OpenAI's models that reason, and refuse sampling settings."""
    return _says(_REASONING_MODEL, name)


def _says(pattern: str, words: str) -> bool:
    return re.search(pattern, words[:_READ_CHARACTERS].lower()) is not None
