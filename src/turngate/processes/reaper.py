"""Kills Turngate's child processes once Turngate is gone, however it went.

It runs as a script, with the standard library only. Each line of its input is `+PID` for a
process that leads a group, or `-PID` for one that was stopped. The input ends when Turngate does.
"""

# pathlib would double this script's start-up.
# ruff: noqa: PTH123, PTH208

import os
import select
import signal
import sys


def groups_under(leader: int) -> set[int]:
    """Finds the leader's process group and, on Linux, those that its descendants made."""
    groups, unvisited = {leader}, [leader]
    while unvisited:
        pid = unvisited.pop()
        try:
            groups.add(os.getpgid(pid))
            for thread in os.listdir(f"/proc/{pid}/task"):
                with open(f"/proc/{pid}/task/{thread}/children", "rb") as children:
                    unvisited += map(int, children.read().split())
        except OSError:
            continue
    return groups - {os.getpgrp()}


def signal_groups(groups: set[int], number: int) -> set[int]:
    """Signals each process group, and returns those that still had a member."""
    reached = set()
    for group in groups:
        try:
            os.killpg(group, number)
        except OSError:
            continue
        reached.add(group)
    return reached


def _watch(parent: int) -> set[int]:
    leaders: set[int] = set()
    unread = b""
    while True:
        if not select.select([0], [], [], 0.5)[0]:
            # A fork of Turngate may hold the pipe open after Turngate itself has gone.
            if os.getppid() != parent:
                return leaders
            continue
        chunk = os.read(0, 4096)
        if not chunk:
            return leaders
        *lines, unread = (unread + chunk).split(b"\n")
        for pid in map(int, lines):
            if pid > 0:
                leaders.add(pid)
            else:
                leaders.discard(-pid)


if __name__ == "__main__":
    for orphan in _watch(int(sys.argv[1])):
        signal_groups(groups_under(orphan), signal.SIGKILL)
