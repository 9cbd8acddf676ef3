"""Reads a turn's files, from disk or from their address, for agents that send them on."""

import asyncio
import base64
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from yarl import URL

from turngate.agents.protocol import File, UserMessage
from turngate.errors import NoReply
from turngate.limits import ATTACHMENT_BYTES, MIB
from turngate.net.client import HttpClient, Request, TransportError, parse_url, public_address
from turngate.net.retry import AttemptFailed, RetryPolicy, retry_after, transport_failure

# Providers reject an image whose stated type is wrong, and a file's ending often is.
_IMAGE_SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"RIFF": "image/webp",
}


class LoadedFile(Struct, frozen=True):
    file: File
    name: str
    data: bytes

    @property
    def text(self) -> str:
        """The file's text. Raises `NoReply` if it is not UTF-8."""
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise _unavailable(f"the file {self.name} is not UTF-8; save it as UTF-8") from None

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode("ascii")

    @property
    def media_type(self) -> str:
        if self.file.type != "image":
            return "application/pdf" if self.file.type == "pdf" else "text/plain"
        for signature, media_type in _IMAGE_SIGNATURES.items():
            if self.data.startswith(signature):
                return media_type
        return f"image/{Path(self.name).suffix[1:].lower().replace('jpg', 'jpeg') or 'png'}"


class Attachments:
    """Loads files.

    It fetches URLs itself, since few model servers do and none reach private ones.
    """

    def __init__(self, env: Mapping[str, str]) -> None:
        self._http = HttpClient(env)

    async def load(self, message: UserMessage) -> list[LoadedFile]:
        """Loads a message's files.

        A missing one is an outage, since it says nothing of the agent.
        """
        return [await self._load(file, message.deadline) for file in message.files]

    async def close(self) -> None:
        await self._http.close()

    async def _load(self, file: File, deadline: float) -> LoadedFile:
        if file.path is not None:
            return LoadedFile(file, file.path.name, await asyncio.to_thread(_read, file.path))
        try:
            url = parse_url(file.url or "")
            policy = RetryPolicy(public_address(url))
            data = await policy.run(lambda: self._fetch(url), deadline=deadline, case="")
        except ValueError as error:
            raise _unavailable(f"the address of the turn's file {error}") from None
        except NoReply as fault:
            raise _unavailable(f"cannot fetch the turn's file: {fault.message}") from None
        return LoadedFile(file, url.name or "file", data)

    async def _fetch(self, url: URL) -> bytes:
        try:
            response = await self._http.send(Request("GET", str(url)), max_bytes=ATTACHMENT_BYTES)
        except TransportError as error:
            raise transport_failure(error, repeatable=True) from None
        if response.ok:
            return response.body
        raise AttemptFailed(
            "outage",
            f"{public_address(url)} answered {response.status}",
            retry=response.status in (408, 429) or response.status >= 500,
            wait=retry_after(response.headers),
        )


def _unavailable(message: str) -> NoReply:
    return NoReply("outage", message, lasting=True)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise _unavailable(f"cannot read the file {path.name}: {error.strerror}") from None
    if len(data) > ATTACHMENT_BYTES:
        raise _unavailable(f"the file {path.name} is over {ATTACHMENT_BYTES // MIB} MiB")
    return data
