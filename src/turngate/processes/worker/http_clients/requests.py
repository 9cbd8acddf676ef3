"""Hooks the `requests` library."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from typing import Any

from .model_calls import announce
from .wrapping import around


def attach(requests: Any) -> None:
    @around(requests.adapters.HTTPAdapter, "send")
    def send(original: Any, adapter: Any, request: Any, *args: Any, **options: Any) -> Any:
        call = announce(
            request.method,
            request.url,
            request.headers,
            lambda: request.body,
            timeout=options.get("timeout"),
            proxy=requests.utils.select_proxy(request.url, options.get("proxies")),
        )
        if call is None:
            return original(adapter, request, *args, **options)
        if answer := call.answer:
            body, headers = io.BytesIO(answer["body"].encode()), answer["headers"]
            raw = sys.modules["urllib3"].HTTPResponse(
                body, headers, answer["status"], preload_content=False
            )
            return adapter.build_response(request, raw)
        with call.reporting_failure():
            response = original(adapter, request, *args, **options)
        call.responded(response.status_code, response.headers)
        stream, close = response.raw.stream, response.raw.close

        def tee(*args: Any, **options: Any) -> Iterator[bytes]:
            with call.reporting_failure():
                yield from map(call.received, stream(*args, **options))
            call.end()

        def report_and_close() -> None:
            call.end(closed=True)
            close()

        response.raw.stream, response.raw.close = tee, report_and_close
        return response
