"""Starts the system's Chromium or Firefox, with no traffic of its own."""

import os
import shutil
from contextlib import contextmanager

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


def _program(variable, *names):
    path = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    if path is None:
        raise RuntimeError(f"{names[0]} is not on PATH: install it, or set {variable} to its path")
    return path


@contextmanager
def _launched(kind, **options):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = getattr(playwright, kind).launch(**options)
        try:
            yield browser
        finally:
            browser.close()


def chromium():
    path = _program("CHROMIUM", "chromium", "chromium-browser", "google-chrome")
    return _launched("chromium", executable_path=path, args=QUIET_CHROMIUM)


def firefox():
    path = _program("FIREFOX", "firefox-esr", "firefox")
    # This channel drives an ordinary Firefox, over WebDriver BiDi.
    return _launched(
        "firefox", channel="moz-firefox", executable_path=path, firefox_user_prefs=QUIET_FIREFOX
    )
