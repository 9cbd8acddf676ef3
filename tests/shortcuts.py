"""Spares a run in the tests' own process the work that few tests are about."""

import pickle
from contextlib import contextmanager
from unittest.mock import patch

from turngate import api
from turngate.grading.process import ChildProcess


@contextmanager
def no_extra_processes():
    """Asks git for no commit, and starts no interpreter for slow grading."""
    with (
        patch.object(api, "checked_out_commit", lambda *_: None),
        patch.object(ChildProcess, "_ask", _grade_here),
    ):
        yield


async def _grade_here(_, request):
    """The request and the answer are still pickled, as for the process."""
    function, arguments = pickle.loads(request)
    return pickle.loads(pickle.dumps(function(*arguments)))
