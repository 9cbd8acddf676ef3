"""A control excuses a failure only if it reproduces the base's recording. With the real SDKs."""

import json
import sys
import sysconfig

import pytest

from tests.action.shop import ANTHROPIC_AGENT, HARMLESS_EDIT, OPENAI_AGENT, PRICES, Shop, store
from tests.control.project import assert_drift_is_excused, run_job

pytestmark = pytest.mark.slow

WRONG_PRICES = json.dumps(PRICES | {"tea": "13"})
SDK_FOLDER = sysconfig.get_path("purelib")
PRICE_LIST = {"prices.json": json.dumps(PRICES)}
GENERATE = f"{sys.executable} -c \"print('PRICES =', open('prices.json').read())\" >generated.py"
REMEMBERING = """\
import sqlite3
def remember():
    with sqlite3.connect("memory.db") as memory:
        memory.execute("create table if not exists turns (at)")
        memory.execute("insert into turns values (1)")
remember()
"""
SIGN_IN = """\
echo '{"key": "made-up"}' >gha-creds-$$.json
echo "GOOGLE_APPLICATION_CREDENTIALS=$PWD/gha-creds-$$.json" >>"$GITHUB_ENV"
"""


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.mark.parametrize(
    ("agent", "files", "step", "changed"),
    [
        (
            OPENAI_AGENT,
            {"store.py": store("json.load(open('.env'))")},
            f"echo '{json.dumps(PRICES)}' >.env",
            {},
        ),
        (
            ANTHROPIC_AGENT,
            {"store.py": store("__import__('generated').PRICES"), **PRICE_LIST},
            GENERATE,
            {},
        ),
        (OPENAI_AGENT, {"uv.lock": "version = 1"}, "", {"uv.lock": "version = 1\nrevision = 2"}),
        (REMEMBERING + ANTHROPIC_AGENT, {".gitignore": "*.db"}, "", {}),
        (
            f"import os\nopen(os.environ['GOOGLE_APPLICATION_CREDENTIALS']).read()\n{OPENAI_AGENT}",
            {},
            SIGN_IN,
            {},
        ),
    ],
    ids=[".env", "a generated file", "a changed lock file", "its own SQLite file", "credentials"],
)
def test_under_drift_a_harmless_prompt_edit_is_green(runner, shop, agent, files, step, changed):
    run_job(runner, runner.push(shop.files(agent) | files), step, env=shop.env)
    shop.drift()
    event = runner.pull_request(HARMLESS_EDIT | changed)
    assert_drift_is_excused(run_job(runner, event, step, env=shop.env))


HOME_INDEX = store("json.loads((pathlib.Path.home() / 'index.json').read_text())")
CACHING = """\
import pathlib, shutil
cache = pathlib.Path.home() / "index.json"
if not cache.exists():
    shutil.copy("prices.json", cache)
"""
REBUILDING = CACHING.replace("not cache.exists()", "True") + HOME_INDEX.replace(
    "PRICES[item]", "json.loads(cache.read_text())[item]"
)
FROM_VARIABLE = store("json.loads(os.environ['PRICES'])")
SHARED_STATE = {
    "an index that a step built at home": (HOME_INDEX, "cp prices.json ~/index.json"),
    "a file that a step built here": (store("__import__('generated').PRICES"), GENERATE),
    "a cache in the home folder": (CACHING + HOME_INDEX, ""),
    "a cache that the base rebuilds for both": (REBUILDING, ""),
    "variables from a changed file": (
        FROM_VARIABLE,
        'echo "PRICES=$(cat prices.json)" >>"$GITHUB_ENV"',
    ),
}


@pytest.mark.parametrize("also", [{}, HARMLESS_EDIT], ids=["alone", "with a prompt edit"])
@pytest.mark.parametrize("way", SHARED_STATE)
def test_a_break_that_the_base_shares_is_never_green(runner, shop, way, also):
    tools, step = SHARED_STATE[way]
    files = shop.files() | PRICE_LIST | {"store.py": tools}
    assert run_job(runner, runner.push(files), step, env=shop.env).code == 0
    event = runner.pull_request({"prices.json": WRONG_PRICES, **also})
    done = run_job(runner, event, step, env=shop.env)
    assert (done.code, done.kinds["tea"]) in [(1, "newly_failing"), (3, "suspect")], done.log


def test_the_way_out_is_named_and_setup_then_convicts(runner, shop):
    files = shop.files() | PRICE_LIST | {"store.py": store("__import__('generated').PRICES")}
    run_job(runner, runner.push(files), GENERATE, env=shop.env)
    event = runner.pull_request({"prices.json": WRONG_PRICES})
    unproved = run_job(runner, event, GENERATE, env=shop.env)
    assert (unproved.code, unproved.kinds) == (3, {"tea": "suspect"}), unproved.log
    assert "control.setup" in runner.comment

    event = runner.pull_request(shop.suite(control={"setup": GENERATE}))
    built = run_job(runner, event, GENERATE, env=shop.env)
    assert (built.code, built.kinds) == (1, {"tea": "newly_failing"}), built.log


@pytest.mark.parametrize("fallback", ["none", "run"])
@pytest.mark.parametrize(
    "way", ["an index that a step built at home", "a cache in the home folder"]
)
def test_with_no_stored_baseline_a_shared_break_is_never_green(
    runner, repository, shop, way, fallback
):
    tools, step = SHARED_STATE[way]
    repository.commit(shop.files() | PRICE_LIST | {"store.py": tools})
    event = runner.pull_request({"prices.json": WRONG_PRICES})
    done = run_job(runner, event, step, env=shop.env, baseline_fallback=fallback)
    assert done.code in (1, 3), done.log


def test_a_break_in_an_installed_package_is_found_where_the_recording_does_not_reach(runner, shop):
    """The base would pass its proof with the PR's package, so it must run its own."""
    library = "def price(item): return {'tea': '31', 'coffee': '47'}[item.lower()]\n"
    files = shop.files() | {"lib/catalog.py": library}
    files["store.py"] = f"{store()}from catalog import price\n"
    install = f"""\
{sys.executable} -m venv --without-pip .venv
printf '%s\\n' "$PWD/lib" "{SDK_FOLDER}" >"$(echo .venv/lib/*/site-packages)/a.pth"
"""
    assert run_job(runner, runner.push(files), install, env=shop.env).code == 0
    shop.spell = str.title
    event = runner.pull_request(
        {"lib/catalog.py": library.replace("[item.lower()]", ".get(item, '0')"), **HARMLESS_EDIT}
    )
    done = run_job(runner, event, install, env=shop.env)
    assert (done.code, done.kinds["tea"]) == (1, "newly_failing"), done.log
