"""The HTML report in headless Chromium, opened from a file. Run with `make test-browser`."""

import pytest

from tests.builders import call, make_case
from tests.report import scenarios
from tests.report.chromium import chromium
from tests.report.hostile import EVERYTHING, comparison_holding
from tests.report.scenarios import compare, simple
from turngate import api

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report. Any error, dialog or request beyond the file fails the test."""
    path, faults, pages = tmp_path / "report.html", [], []

    def open_report(report, address="", **options):
        html = report if isinstance(report, str) else api.render(report, "html")
        path.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.set_default_timeout(20_000)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda fault: faults.append(fault))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or faults.append(r.url))
        page.goto(path.as_uri() + address)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert faults == []


def names(page):
    return page.locator("#grid .name").all_text_contents()


def opened(page):
    number = page.locator("#open-turn h3").text_content().split("Turn ")[1][0]
    return page.locator("#detail h2").text_content(), int(number)


def follow(page, link):
    address = link.get_attribute("href")
    link.click()
    page.locator(f'#open-turn a.link[href="{address}"]').wait_for()


def marks(page, side):
    return page.locator(f".side.{side} mark").all_text_contents()


def test_it_opens_on_the_first_break_with_the_differences_marked(visit):
    page = visit(scenarios.regressed())
    assert names(page) == ["cash-flow", "empty-period", "fx", "moody", "tax", "old-bug"]
    assert page.locator("#grid .cells").first.text_content() == "✓✓✕✕"
    assert opened(page) == ("cash-flow", 3)
    assert marks(page, "base") == ["subtract", "25,587"]
    assert marks(page, "head") == ["add", "387,589"]


def test_a_cell_opens_its_turn_and_only_the_changed_argument_is_marked(visit):
    page = visit(scenarios.regressed())
    follow(page, page.get_by_label("cash-flow, Turn 4: Newly failing"))
    assert opened(page) == ("cash-flow", 4)
    assert marks(page, "head") == ["387589", "214.1%"]
    follow(page, page.get_by_role("link", name="follows turn 3"))
    assert opened(page) == ("cash-flow", 3)


def test_filters_narrow_the_grid_and_add_up(visit):
    page = visit(scenarios.regressed())
    page.get_by_role("button", name="Fixed").click()
    assert names(page) == ["tax"]
    assert opened(page) == ("tax", 1)
    page.get_by_role("button", name="Flaky").click()
    assert names(page) == ["moody", "tax"]
    assert page.locator("#count").text_content() == "2 of 6 conversations"


@pytest.mark.parametrize(
    ("query", "found"),
    [("MOOD", ["moody"]), ("subtract", ["cash-flow"]), ("keyerror rate", ["fx"]), ("zebra", [])],
)
def test_search_looks_in_names_messages_calls_and_crashes(visit, query, found):
    page = visit(scenarios.regressed())
    page.get_by_role("searchbox").fill(query)
    assert names(page) == found
    assert found or page.get_by_text("Nothing matches.").is_visible()


def test_a_link_to_a_turn_opens_it_in_a_new_window_whatever_its_name(visit):
    first, odd = simple("first"), simple("50% & #1 = a/b?+ 漢", 3)
    compared = compare([(first, ["1"]), (odd, ["1"] * 3)], [(first, ["2"]), (odd, ["1"] * 3)])
    page = visit(compared)
    follow(page, page.get_by_label(f"{odd['name']}, Turn 2"))
    address = page.get_by_role("link", name="Link to this turn").get_attribute("href")
    assert opened(visit(compared, address)) == (odd["name"], 2)
    assert "not in this report" in visit(compared, "#case=%zz&turn=9").inner_text("#detail")


def test_each_trial_can_be_chosen(visit):
    page = visit(scenarios.regressed(), "#case=moody&turn=1")
    head = page.locator(".side.head")
    assert head.get_by_role("button").count() == 9
    assert head.locator(".said").text_content() == "2"
    head.get_by_label("Trial 1: Passing").click()
    assert head.locator(".said").text_content() == "1"


def test_everything_can_be_reached_by_keyboard(visit):
    page = visit(scenarios.regressed())
    press = page.keyboard.press
    while not page.locator("#grid :focus").count():
        press("Tab")
    for key, turn in [
        ("ArrowLeft", ("cash-flow", 2)),
        ("n", ("cash-flow", 3)),
        ("ArrowDown", ("empty-period", 1)),
        ("p", ("cash-flow", 4)),
    ]:
        press(key)
        assert opened(page) == turn
        assert page.locator("#grid [aria-current]:focus").count() == 1
    press("/")
    page.keyboard.type("moody")
    assert names(page) == ["moody"]
    for key in ("Enter", "Enter", "Tab", "Tab", "Enter"):
        press(key)
    assert (
        page.locator(".base [aria-pressed=true]:focus").get_attribute("title").startswith("Trial 1")
    )
    press("Escape")
    assert len(names(page)) == 6


def test_a_script_in_a_reply_stays_text(visit):
    case = make_case("<b>name</b>", ("<i>Hi</i>", "1"))
    attack = "</script><script>document.title='taken'</script><img src=x onerror=alert(1)>"
    page = visit(compare([(case, ["1"])], [(case, [(attack, call(attack, value=attack))])]))
    assert page.locator(".side.head .said").text_content() == attack
    assert page.locator("#detail h2").text_content() == "<b>name</b>"
    assert page.title().startswith("Turngate")
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0


def test_every_turn_of_every_kind_of_report_can_be_opened(visit):
    stories = [story() for story in scenarios.STORIES.values()] + [comparison_holding(EVERYTHING)]
    reports = [api.render(story, "html") for story in stories]
    for report in [*reports, api.render(stories[0].head, "html")]:
        page = visit(report)
        for cell in page.locator("#grid .cell").all():
            follow(page, cell)
            assert page.locator("#open-turn .side").count() >= 1
    empty_shard = scenarios.no_cases(run={"shard": {"index": 2, "count": 3}})
    assert "no conversations" in visit(api.render(empty_shard, "html")).inner_text("main")


def test_it_follows_the_systems_theme_and_can_be_switched(visit):
    def is_dark(page):
        color = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(color[4:].split(",")[0]) < 128

    page = visit(scenarios.regressed(), color_scheme="dark")
    assert is_dark(page)
    page.get_by_role("button", name="Light / dark").click()
    assert not is_dark(page)
    assert not is_dark(visit(scenarios.regressed(), color_scheme="light"))


@pytest.mark.parametrize("story", [scenarios.regressed, lambda: comparison_holding("x" * 300)])
def test_a_narrow_window_needs_no_sideways_scrolling(visit, story):
    page = visit(story(), viewport={"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.evaluate("detail.scrollWidth <= detail.clientWidth")


def test_ten_thousand_turns_are_drawn_as_they_are_needed(visit):
    report = api.render(scenarios.mass_regression(2500, 4), "html")
    page = visit(report)
    drawn = len(names(page))
    assert drawn < 500
    page.locator("#grid .row").last.scroll_into_view_if_needed()
    page.locator("#grid .row").nth(drawn).wait_for(state="attached")
    page.get_by_role("searchbox").fill("case-2499")
    assert names(page) == ["case-2499"]
    assert opened(visit(report, "#case=case-2400&turn=4")) == ("case-2400", 4)
