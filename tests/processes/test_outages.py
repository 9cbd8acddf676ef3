"""Which exceptions mean "could not tell", and which are the agent's own failure."""

import pytest

from tests.processes.harness import evaluate_each

PREAMBLE = """
    import asyncio, os, socket, sys, types, urllib.error

    class ApiError(Exception):
        def __init__(self, text="failed", **fields):
            super().__init__(text)
            self.__dict__.update(fields)

    class APIConnectionError(Exception): pass
    class TimeoutException(Exception): pass
    class ReadTimeout(TimeoutException): pass

    class Awkward(Exception):
        def __str__(self): raise ValueError
        @property
        def response(self): raise RuntimeError("no response yet")

    if sys.version_info < (3, 11):
        def ExceptionGroup(text, members): return ApiError(text, exceptions=members)

    limited = ApiError(status_code=429)

    def throw(error, cause=None):
        raise error from cause

    def while_handling(first, second):
        try:
            raise first
        except Exception:
            raise second

    def own_cause():
        error = ValueError()
        raise error from error

    def connect(api_key): pass
"""

OUTAGES = [
    *(f"throw(ApiError(status_code={status}))" for status in (401, 403, 429, 500, 503, 529)),
    "throw(ApiError(status_code='502'))",
    *(f"throw(ApiError({name}=503))" for name in ("status", "api_error_status", "statusCode")),
    "throw(ApiError(terminal_reason='api_error', api_error_status=None))",
    "throw(ApiError(response=types.SimpleNamespace(status_code=429)))",
    "throw(ApiError(response={'ResponseMetadata': {'HTTPStatusCode': 503}}))",
    "throw(ApiError(status_code=200, body={'error': {'type': 'overloaded_error'}}))",
    "throw(urllib.error.HTTPError('http://127.0.0.1', 502, 'Bad Gateway', {}, None))",
    "throw(urllib.error.URLError(ConnectionRefusedError()))",
    "throw(ValueError('wrapped'), limited)",
    "while_handling(limited, RuntimeError('the model failed'))",
    "throw(ExceptionGroup('tasks', [limited, ExceptionGroup('inner', [ReadTimeout()])]))",
    "throw(APIConnectionError())",
    "throw(ConnectionResetError())",
    "throw(socket.gaierror())",
    "throw(asyncio.TimeoutError())",
    *(f"os.environ['ACME_{end}']" for end in ("API_KEY", "ACCESS_KEY_ID", "PASSWORD")),
    "throw(ApiError('The api_key client option must be set'))",
    "throw(TypeError('Could not resolve authentication method.'))",
    "throw(ValueError('ACME_API_KEY is not set'))",
    "throw(RuntimeError('Missing API key'))",
]
CRASHES = [
    *(f"throw(ApiError(status_code={status}))" for status in (400, 404, 422)),
    "throw(ApiError(status_code=400), limited)",
    "throw(urllib.error.HTTPError('http://127.0.0.1', 404, 'Not Found', {}, None))",
    "throw(ValueError('the total is 429, not 500'))",
    "throw(ApiError(code=500))",
    "throw(ApiError(terminal_reason='api_error', api_error_status=400))",
    "while_handling(limited, KeyError('fallback'))",
    "throw(ExceptionGroup('tasks', [limited, KeyError('bug')]))",
    "throw(BrokenPipeError())",
    "throw(Awkward())",
    "own_cause()",
    *(f"os.environ['ACME_{end}']" for end in ("REGION", "TOKEN_LIMIT", "MONKEY")),
    "{}['ACME_API_KEY']",
    "connect()",
    "connect.api_key",
    "throw(ValueError('1 validation error for Settings: api_key, input should be a string'))",
]


@pytest.fixture(scope="module")
def turns(tmp_path_factory):
    return evaluate_each(tmp_path_factory.mktemp("outages"), PREAMBLE, OUTAGES + CRASHES)


@pytest.mark.parametrize("expression", OUTAGES)
def test_a_provider_that_is_unavailable_is_an_outage(turns, expression):
    assert turns[expression].fault.kind == "outage"


@pytest.mark.parametrize("expression", CRASHES)
def test_any_other_exception_is_a_crash(turns, expression):
    assert turns[expression].fault.kind == "crash"
    assert "Traceback" in turns[expression].fault.detail


def test_the_message_names_the_outage_behind_a_wrapper(turns):
    message = turns["throw(ValueError('wrapped'), limited)"].fault.message
    assert message == "ValueError: wrapped (caused by ApiError: failed)"
