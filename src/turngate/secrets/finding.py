"""Finds which parts of a variable or setting are secret, by its name and by its form."""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

# Workers are sent this too, to tell a missing key from a crash, so it must suit Python 3.8.
SECRET_WORD = re.compile(
    r"(?:(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|AUTHORIZATION|SIGNATURE|COOKIE"
    r"|(?<!MON|TUR|HOT)KEY)S?|PWD|CONNECTION_STRING|(?<![A-Z])(?:PASS|AUTH|PAT|DSN|SIG))(?![A-Z])"
)
# These name, locate or measure a secret without being one, or use the word in another sense.
_NOT_SECRET_NAME = re.compile(
    r"_(?:FILE|PATH|DIR|SOCK|URL|URI|ENDPOINT|HOST|DOMAIN|NAME|TYPE|MODE|METHOD|PROVIDER|HEADER"
    r"|LIMIT|COUNT|BUDGET|SIZE|LENGTH|TTL|TIMEOUT)$"
    r"|(?<![A-Z])(?:SORT|CACHE|PARTITION|STOP|EOS|SPECIAL)_(?:KEY|TOKEN)S?$"
    r"|(?<![A-Z])(?:MAX|MIN|NUM)_(?:[A-Z]+_)?TOKENS"
)
_LIST_NAME = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)S(?![A-Z])")
_WEBHOOK_NAME = re.compile(r"HOOKS?(?![A-Z])")
# A file of credentials has these fields too, and they are not secret.
_NOT_SECRET_FIELD = re.compile(
    r"(?:ID|EMAIL|USER|NAME|URL|URI|HOST|DOMAIN|REGION|TYPE|SCOPE|VERSION)S?$"
)
_WORDS = re.compile(r"[A-Za-z][a-z]{0,14}(?:[ _-][A-Za-z][a-z]{0,14})*")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{12,}|[\w-]{20,}")

# A generated password often holds a slash that nobody escaped. After a port, a slash starts a path.
_USER_INFO = re.compile(r"://([^/\s:@\[]*+)(?::([^/\s]+|(?!\d*/)[^\s@]{1,200}+))?@")
# Go's MySQL driver and Oracle's Java driver have connection strings that are not URLs.
_DSN = re.compile(r"^[^\s:/]*:(\S+)@(?:tcp|unix)\(|jdbc:oracle:\w+:[^\s/@]+/([^\s@]+)@")
_PASSWORD_WORD = r"(?i:pass(?:word|wd|phrase)?|pwd)"
_WEB_ADDRESS = re.compile(r"https?://[^/\s]++(/[^\s?#,;]*+)?(?:\?([^\s#,;]*+))?")
_WEBHOOK_ADDRESS = re.compile(r"//hooks\.|/api/webhooks/|\.webhook\.")
# Matches `name=value` in a query or connection string. After `;`, a value may hold spaces and `&`.
_PAIR = re.compile(
    r"""(?<![\w.-])([\w.-]++)(?:=| ++= *+)"""
    r"""(?:"([^"]*+)"|'([^']*+)'|\{([^}]*+)\}|(?=([^;\n]*+))([^;&\s]*+))"""
)
_PASSWORD_SETTING = re.compile(
    rf"""{_PASSWORD_WORD}(?:=|["']: ?(?=["']))"""
    r"""(?:"([^"\n]++)"|'([^'\n]++)'|\{([^}\n]++)\}|([^;&\s"'=][^;&\s"']*+))"""
)
# Backslashes are allowed because the text may be JSON inside JSON.
_BEFORE_PASSWORD = re.compile(
    rf"""(?:{_PASSWORD_WORD}[\\"']* ?[=:] ?|(?i:key|token|secret|sig)=)[\\"'{{]*\Z"""
)
_PASSWORD_LABEL_LENGTH = 24
_PASSWORD_NAME = re.compile(r"(?i)pass_?(?:word|wd|phrase)$|secret$")
_CREDENTIAL_NAME = re.compile(
    r"(?:API|ACCESS|AUTH|REFRESH|SESSION|PRIVATE|SECRET)_?(?:KEY|TOKEN)$"
    r"|^(?:(?:ID_)?TOKEN|AUTHORIZATION)$"
)
_CREDENTIAL = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{8}|[\w-]{20,}$|-----BEGIN")
_VAGUE_NAME = re.compile(r"(?!.*(?:API|ACCESS|SECRET|PRIVATE)).*(?:KEY|PASS)S?")
# Matches `token: abc` in prose, `token=abc` in an address, and `'token': 'abc'` in printed data.
_LABELLED = re.compile(
    r"""(?<![\w-])([\w-]++)["']?(?=[:=] ?["']?(?:Bearer )?([^\s"',;&]{1,4096}+))"""
)
_SHORTEST_PASSWORD = 4
_LONGER_THAN_A_CODE = 20
# A sentence that has spoken of a password or a login, up to where its value may stand. In JSON, a
# line may start after `\n`.
_ABOUT_A_PASSWORD = re.compile(
    r"(?i)(?:\b|\\[nt])"
    r"(?:pass ?(?:word|phrase|code)|passwd|pwd|pin|secret|credential|(?:log|sign)[ -]?in)s?\b"
    r"(?:[^.!?]|[.!?](?!\s))*\Z"
)
_SENTENCE_LENGTH = 80
_WORD_OR_NUMBER = re.compile(r"[^\W\d_][a-z]*|[A-Z]+|[\d.,]+")
_FLAGS = ("true", "false", "none", "null")
_SCHEME = re.compile(r"^(?:bearer|basic|token)(?: +|$)", re.IGNORECASE)


@lru_cache(maxsize=1024)
def is_secret_name(name: str) -> bool:
    words = _upper_snake_case(name)
    return bool(SECRET_WORD.search(words)) and not _NOT_SECRET_NAME.search(words)


def secrets_in_variable(name: str, value: str) -> Iterator[str]:
    # A path is no secret, even in PWD or GOOGLE_APPLICATION_CREDENTIALS.
    if name in ("PWD", "OLDPWD") or (value.startswith("/") and os.path.exists(value)):  # noqa: PTH110
        return iter(())
    return secrets_in(name, value)


def secrets_in(name: str, value: str, *, known: bool = False) -> Iterator[str]:
    """Yields the value if it is secret, and each part of it that is.

    With `known`, the value is secret whatever its name.
    """
    value, is_list = value.strip(), bool(_LIST_NAME.search(_upper_snake_case(name)))
    # A number under a plural name, such as CONTEXT_TOKENS, is a count.
    secret = known or (is_secret_name(name) and not (is_list and value.isdigit()))
    if secret:
        yield _SCHEME.sub("", value)
    if (document := _json(value)) is not None:
        yield from _in_json(name, document, inside_secret=secret)
        return
    embedded = [*_in_addresses(name, value), *_in_pairs(value)]
    yield from embedded
    if secret:
        # Each line of a PEM key is secret, except those that mark its start and end.
        lines = (line for line in value.splitlines() if line != value)
        yield from (line.strip() for line in lines if not line.startswith("-----"))
        items = re.split(r"[,;\s]+", value)
        if is_list:
            yield from items
        if not embedded and "://" not in value:
            # A value such as `alice:KEY,bob:KEY`, or a cookie, holds several secrets.
            parts = (part for item in items for part in (item, *re.split("[=:]", item)))
            yield from filter(_RANDOM.fullmatch, parts)


def secrets_in_data(
    value: object, name: str = "", is_secret: Callable[[str], bool] = is_secret_name
) -> Iterator[str]:
    """Yields the secrets in a tool's arguments or result, by their keys and by their form.

    In data, `issue_key` and `boarding_pass` are no secrets. So a value must also look generated,
    unless it is called a password.
    """
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in_data(item, key, is_secret)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in_data(item, name, is_secret)
    elif isinstance(value, str):
        yield from _if_secret(name, _SCHEME.sub("", value)) if is_secret(name) else ()
        yield from _in_addresses(name, value) if "://" in value else ()
        for label, text in _LABELLED.findall(value) if ":" in value or "=" in value else ():
            yield from _if_secret(label, text) if is_secret(label) else ()


def credentials_in_data(value: object) -> Iterator[str]:
    """Yields only the secrets that plainly grant access, unlike a `next_page_token`.

    What follows "Reset your password:" in a help text is a word or an address, so those stay too.
    """
    found = secrets_in_data(value, is_secret=_is_credential_name)
    return (text for text in found if "://" not in text and _CREDENTIAL.match(text))


@lru_cache(maxsize=1024)
def _is_credential_name(name: str) -> bool:
    return bool(_PASSWORD_NAME.search(name) or _CREDENTIAL_NAME.search(_upper_snake_case(name)))


def _if_secret(name: str, text: str) -> Iterator[str]:
    is_vague = _VAGUE_NAME.fullmatch(_upper_snake_case(name))
    is_generated = _RANDOM.fullmatch(text) and not (is_vague and len(text) < _LONGER_THAN_A_CODE)
    is_password = _PASSWORD_NAME.search(name) and len(text) >= _SHORTEST_PASSWORD
    if is_generated or is_password or text.startswith("-----BEGIN"):
        yield text


def url_passwords(text: str) -> Iterator[str]:
    """Yields the password of each URL in the text, or a token that is given as the user."""
    for user, password in _USER_INFO.findall(text):
        if password:
            yield password
        if _RANDOM.fullmatch(user) and password in ("", "x-oauth-basic"):
            yield user


def password_places(text: str) -> Iterator[tuple[int, int]]:
    """Yields the span of every password in a URL or connection string, known to us or not."""
    for match in _USER_INFO.finditer(text) if "://" in text else ():
        if match[2]:
            yield match.span(2)
    for match in _PASSWORD_SETTING.finditer(text):
        yield match.span(match.lastindex or 0)


def places_as_password(text: str, secret: str) -> Iterator[tuple[int, int]]:
    """Yields each span where a short secret stands for itself, and not for an ordinary word.

    One such as `hunter2` always does. A plain word or number does where a password goes, as in
    `pwd=abc`, and in a sentence about a password.
    """
    may_be_in_prose = len(secret) >= _SHORTEST_PASSWORD and secret.lower() not in _FLAGS
    is_distinctive = not _WORD_OR_NUMBER.fullmatch(secret)
    for match in re.finditer(rf"{re.escape(secret)}(?!\w)", text):
        start, end = match.span()
        before = text[max(0, start - _PASSWORD_LABEL_LENGTH) : start]
        in_address = before.endswith((":", "/")) and text.startswith("@", end)
        if in_address or _BEFORE_PASSWORD.search(before):
            yield start, end
        elif may_be_in_prose and not re.search(r"(?<!\\)\w\Z", before):
            sentence = text[max(0, start - _SENTENCE_LENGTH) : start]
            if is_distinctive or _ABOUT_A_PASSWORD.search(sentence):
                yield start, end


def _upper_snake_case(name: str) -> str:
    """Writes a name in upper snake case, so that `apiKey`, `api-key` and `API_KEY` are equal."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name).upper()


def _json(value: str) -> object:
    try:
        return json.loads(value) if value.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _in_json(name: str, value: object, *, inside_secret: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _in_json(key, item, inside_secret=inside_secret or is_secret_name(name))
    elif isinstance(value, list):
        for item in value:
            yield from _in_json(name, item, inside_secret=inside_secret)
    elif isinstance(value, str):
        has_plain_name = _NOT_SECRET_FIELD.search(_upper_snake_case(name))
        plain = has_plain_name or _WORDS.fullmatch(value) or "://" in value
        yield from secrets_in(name, value, known=inside_secret and not plain)


def _in_addresses(name: str, value: str) -> Iterator[str]:
    yield from url_passwords(value)
    yield from (match[1] or match[2] for match in _DSN.finditer(value))
    for address in _WEB_ADDRESS.finditer(value):
        if _WEBHOOK_NAME.search(_upper_snake_case(name)) or _WEBHOOK_ADDRESS.search(address[0]):
            path, query = address[1] or "", address[2] or ""
            keys = list(filter(_RANDOM.fullmatch, re.split("[/&=]", f"{path}&{query}")))
            yield from (address[0], *keys)
            if _RANDOM.fullmatch(path):
                yield path


def _in_pairs(value: str) -> Iterator[str]:
    for name, *readings in _PAIR.findall(value):
        if is_secret_name(name):
            # Under any other name, a number is a count or an id.
            is_password = re.search(f"{_PASSWORD_WORD}$", name)
            yield from (text for text in readings if text and (is_password or not text.isdigit()))
