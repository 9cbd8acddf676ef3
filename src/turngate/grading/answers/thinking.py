"""Sets aside what a reasoning model thinks aloud, which answers nothing."""


def after_thinking(reply: str) -> str:
    return reply.rpartition("</think>")[2].rpartition("</thinking>")[2]
