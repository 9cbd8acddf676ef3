"""The HTML pages in Chromium and Firefox, opened from a file. Run with `make test-browser`."""

import itertools
import re

import pytest

from tests.builders import call, make_case
from tests.report import scenarios
from tests.report.browsers import chromium, firefox
from tests.report.hostile import EVERYTHING, comparison_holding
from tests.report.scenarios import compare, results, simple
from tests.report.test_history import save
from turngate import api

pytestmark = pytest.mark.heavy

WIDE, PHONE = ({"viewport": {"width": width, "height": 700}} for width in (1280, 390))


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request):
    with request.param() as started:
        yield started


@pytest.fixture(scope="module")
def tab(browser):
    """One for all the tests, since a new one takes longer than most of them."""
    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(30_000)
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on(
        "request", lambda r: re.match(r"file:.*/report-\d+\.html", r.url) or faults.append(r.url)
    )
    return page, faults


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a report. Any error, dialog or request beyond the file fails the test."""
    (page, faults), numbers = tab, itertools.count()
    faults.clear()

    def open_report(report, address="", viewport=WIDE["viewport"]):
        path = tmp_path / f"report-{next(numbers)}.html"
        html = report if isinstance(report, str) else api.render(report, "html")
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size(viewport)
        page.goto(path.as_uri() + address)
        return page

    yield open_report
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


def test_it_follows_the_systems_theme_and_can_be_switched(visit, browser):
    def is_dark(page):
        color = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(color[4:].split(",")[0]) < 128

    page = visit(scenarios.regressed())
    assert not is_dark(page)
    page.get_by_role("button", name="Light / dark").click()
    assert is_dark(page)
    # Firefox cannot be told the system's theme.
    if browser.browser_type.name == "chromium":
        page.emulate_media(color_scheme="dark")
        follows = is_dark(visit(scenarios.regressed()))
        page.emulate_media(color_scheme="light")
        assert follows


@pytest.mark.parametrize("story", [scenarios.regressed, lambda: comparison_holding("x" * 300)])
def test_a_narrow_window_needs_no_sideways_scrolling(visit, story):
    page = visit(story(), viewport={"width": 360, "height": 700})
    for selector in ("html", "#detail"):
        assert page.locator(selector).evaluate("node => node.scrollWidth <= node.clientWidth")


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
    assert is_seen(page, "#grid [aria-current]")
    page.get_by_role("button", name="Show earlier").click()
    assert names(page) == [f"case-{number}" for number in range(2175, 2500)]


def is_seen(page, selector):
    """Whether its top is in the window, with nothing over it."""
    return page.locator(selector).evaluate(
        """node => {
          const { left, top } = node.getBoundingClientRect();
          return node.contains(document.elementFromPoint(left + 8, top + 8));
        }"""
    )


def long_conversations():
    cases = [simple(f"talk-{n}", 40) for n in range(3)]
    broken = ["1"] * 29 + ["2"] + ["1"] * 10
    return compare([(case, ["1"] * 40) for case in cases], [(case, broken) for case in cases])


@pytest.mark.parametrize("narrow", ["search", "filter"])
def test_on_a_phone_tapping_the_first_result_shows_it(visit, narrow):
    page = visit(scenarios.regressed(), viewport={"width": 390, "height": 480})
    if narrow == "search":
        page.get_by_role("searchbox").fill("tax")
    else:
        page.get_by_role("button", name="Fixed").click()
    page.locator("#grid .name").click()
    assert opened(page) == ("tax", 1)
    assert is_seen(page, "#open-turn .side.base")


@pytest.mark.parametrize("window", [PHONE, WIDE], ids=["phone", "wide"])
def test_keys_and_links_leave_the_turn_and_its_conversations_name_in_view(visit, window):
    page = visit(long_conversations(), "#case=talk-1&turn=35", **window)
    for key in ("Shift", "n", "ArrowUp", "ArrowLeft", "p"):
        page.keyboard.press(key)
        assert is_seen(page, "#open-turn h3"), key
        assert is_seen(page, "#detail h2"), key


@pytest.mark.parametrize("story", [long_conversations, lambda: scenarios.mass_regression(200, 1)])
def test_tab_goes_from_the_grid_to_the_open_turn_and_back(visit, story):
    page = visit(story())
    page.locator("#grid [aria-current]").focus()
    page.keyboard.press("Tab")
    assert page.locator("#open-turn :focus").count() == 1
    assert is_seen(page, "#open-turn h3")
    assert is_seen(page, "#grid [aria-current]")
    page.keyboard.press("Shift+Tab")
    assert page.locator("#grid [aria-current]:focus").count() == 1


def test_with_repeats_one_filter_lists_what_the_headline_counts(visit):
    trials = {"never": "22", "sometimes": "12", "always": "11"}
    talks = [(simple(name), [a], [b]) for name, (a, b) in trials.items()]
    page = visit(results(*talks, (simple("once-is-enough", gate="any"), ["1"], ["2"])))
    assert "2 of 4 conversations fail" in page.title()
    page.locator("#filters [value=failed]").click()
    assert names(page) == ["never", "sometimes"]


def test_added_and_edited_turns_that_block_are_found_and_the_base_is_not_miscalled(visit):
    def capital(truth):
        return make_case("capital", ("Which city?", truth))

    head = [(capital("Berlin"), *[["Bonn"]] * 9), (simple("new"), *[["2"]] * 9)]
    page = visit(compare([(capital("Bonn"), *[["Bonn"]] * 5)], head))
    assert "fails the edited expectation" in page.inner_text("#open-turn .causes")
    assert "passed 5/5 before the test changed" in page.inner_text(".side.base")
    for label, name in (("Edited", "capital"), ("Added", "new")):
        page.get_by_role("button", name=label).click()
        assert names(page) == [name]
        page.keyboard.press("Escape")


@pytest.mark.parametrize("query", ["year=2008", 'find(city="Oslo", year=2008)', "city=oslo"])
def test_search_finds_a_call_as_it_is_printed(visit, query):
    found = (simple("wanted"), [("1", call("find", city="Oslo", year=2008))])
    page = visit(results((simple("other"), [("1", call("find", year=2009))]), found))
    page.get_by_role("searchbox").fill(query)
    assert names(page) == ["wanted"]


def test_search_opens_the_conversation_of_that_very_name(visit):
    page = visit(results((simple("case-10"), ["2"]), (simple("case-1"), ["1"])))
    page.get_by_role("searchbox").press_sequentially("case-1")
    assert names(page) == ["case-1", "case-10"]
    assert opened(page) == ("case-1", 1)


@pytest.mark.parametrize("setup", ["0", "delete Navigator.prototype.clipboard"])
def test_the_link_to_a_turn_is_copied(visit, setup):
    page = visit(scenarios.regressed())
    page.evaluate(setup)
    page.get_by_role("link", name="Link to this turn").click()
    page.get_by_text("Link copied").wait_for()
    page.get_by_role("searchbox").press("ControlOrMeta+v")
    assert page.get_by_role("searchbox").input_value().endswith(".html#case=cash-flow&turn=3")


def test_a_link_to_a_conversation_alone_opens_its_most_urgent_turn(visit):
    page = visit(long_conversations(), "#case=talk-2")
    assert page.locator("#detail h2").text_content() == "talk-2"
    assert "Turn 30" in page.inner_text("#open-turn h3")
    assert "not in this report" not in page.inner_text("#detail")


@pytest.mark.parametrize(
    ("rows", "mark"), [(50, "refunded"), (5000, "differs in the part that is cut")]
)
def test_a_change_inside_a_long_result_is_marked(visit, rows, mark):
    def side(answer, status):
        result = " ".join(["order open"] * rows + [status] + ["order open"] * rows)
        return [(simple("long"), [(answer, call("orders", result=result))])]

    page = visit(compare(side("1", "shipped"), side("2", "refunded")))
    assert page.locator(".side.head .call mark:visible").all_text_contents() == [mark]
    assert len(page.inner_text(".side.head .call")) < 300


def test_highlights_stand_out_in_the_dark(visit):
    def luminance(selector):
        color = page.locator(selector).first.evaluate("n => getComputedStyle(n).backgroundColor")
        red, green, blue = ((int(part) / 255) ** 2.2 for part in color[4:-1].split(","))
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    page = visit(scenarios.regressed())
    page.get_by_role("button", name="Light / dark").click()
    assert min(luminance(".base mark"), luminance(".head mark")) / luminance(".said") > 4.5


@pytest.mark.parametrize("words", [8, 60])
def test_long_names_keep_their_ends(visit, words):
    page = visit(results((simple("a long name " * words + "for Oslo"), ["2"])), **PHONE)
    name = page.locator("#grid .name")
    assert name.text_content().endswith("for Oslo")
    assert name.evaluate("node => node.scrollHeight <= node.clientHeight")


def test_the_history_page_charts_every_run_and_fits_a_phone(visit, turngate, tmp_path):
    folder = save(scenarios.eventful_history(), tmp_path / "runs")
    page = visit(turngate("history", folder, "--format", "html").stdout, **PHONE)
    heights = [point.bounding_box()["y"] for point in page.locator("svg circle").all()]
    assert (len(heights), heights.index(max(heights))) == (6, 3)
    assert page.locator("html").evaluate("node => node.scrollWidth <= node.clientWidth")


def test_the_exchange_that_went_wrong_is_a_tap_away_and_level_with_the_bases(visit):
    page = visit(scenarios.goal())
    base, head = (page.locator(f".{side} .exchange").nth(1) for side in ("base", "head"))
    assert "went wrong here" in head.inner_text()
    assert base.bounding_box()["y"] == head.bounding_box()["y"]
    page = visit(scenarios.goal(), **PHONE)
    page.get_by_role("button", name="exchange 2").click()
    assert is_seen(page, ".head .wrong")


def test_a_turn_that_fails_on_the_base_too_opens_on_a_control_trial(visit):
    page = visit(scenarios.controlled(), "#case=drifts")
    assert "passed 6/6, and 0/8 now" in page.inner_text(".side.base h4")
    assert page.locator(".side .said").all_text_contents() == ["2", "2"]


def test_a_causes_link_opens_its_turn(visit):
    page = visit(scenarios.one_cause(), **PHONE)
    follow(page, page.locator(".cause a").last)
    assert opened(page) == (page.locator(".cause p code").last.text_content(), 1)
    assert is_seen(page, "#open-turn h3")


def test_on_a_phone_a_long_reproduce_command_takes_one_line(visit):
    case, other = simple("a refund that is asked for in many words " * 3), (simple("other"), ["1"])
    page = visit(compare([(case, ["1"]), other], [(case, ["2"]), other]), **PHONE)
    command = page.locator("#command")
    assert len(command.text_content()) > 150
    assert command.bounding_box()["height"] < 50
    assert page.locator("html").evaluate("node => node.scrollWidth <= node.clientWidth")


def test_on_a_phone_the_sides_of_each_exchange_are_neighbours_with_names(visit):
    page = visit(scenarios.goal(), **PHONE)
    parts = sorted(page.locator(".exchange").all(), key=lambda part: part.bounding_box()["y"])
    assert [part.inner_text().split("\n")[0] for part in parts] == ["main", "this PR"] * 3


LONG = "A sentence that goes on for a while. " * 120


def long_run(ending):
    turn = {"input": "Go on.", "evaluations": [{"metric": "contains", "value": "1"}]}
    return [(make_case(name, turn), [LONG + ending]) for name in "ab"]


def long_replies():
    return compare(long_run("1"), long_run("2"))


def test_on_a_phone_a_long_reply_keeps_its_name_in_view_and_leads_to_the_other(visit):
    page = visit(long_replies(), "#case=a", **PHONE)
    page.evaluate("scrollBy(0, 900)")
    assert is_seen(page, ".base .whose:has(button)")
    page.get_by_role("button", name="↓ this PR").click()
    assert is_seen(page, ".head .said")


@pytest.mark.parametrize("window", [PHONE, WIDE], ids=["phone", "wide"])
@pytest.mark.parametrize("clicks", [False, True])
def test_the_down_arrow_scrolls_unless_the_keyboard_is_in_the_grid(visit, window, clicks):
    page = visit(long_replies(), **window)
    if clicks:
        follow(page, page.get_by_label("a, Turn 1"))
    before = page.locator("#open-turn").bounding_box()["y"]
    page.keyboard.press("ArrowDown")
    assert opened(page) == ("a", 1)
    assert page.locator("#open-turn").bounding_box()["y"] < before


def test_a_marked_minus_sign_has_its_highlight_on_both_sides(visit):
    case = make_case("sign", ("How much?", "25"))
    page = visit(compare([(case, ["It is 25."])], [(case, ["It is -25."])]))
    page.get_by_role("button", name="Light / dark").click()
    assert marks(page, "head") == ["-25"]
    margin = page.locator(".head mark").evaluate(
        """mark => {
          const text = document.createRange();
          text.selectNodeContents(mark);
          return text.getBoundingClientRect().left - mark.getBoundingClientRect().left;
        }"""
    )
    assert margin >= 2


def test_a_call_that_the_base_made_an_exchange_later_is_marked(visit):
    acts = [("Drafted.", call("draft_document", year=2025))]
    page = visit(compare([(scenarios.ASK_FIRST, scenarios.ASKS)], [(scenarios.ASK_FIRST, acts)]))
    assert page.locator(".head .call mark").all_text_contents() == ["draft_document"]
    assert "main: in exchange 2" in page.inner_text(".head .call")
    # The calls that both sides made in the same exchange stay plain.
    assert visit(scenarios.goal()).locator(".call mark").count() == 0


def test_a_search_says_when_a_filter_hides_its_matches(visit):
    page = visit(scenarios.regressed())
    page.get_by_role("button", name="Fixed").click()
    page.get_by_role("searchbox").fill("question")
    assert "The filter “Fixed” hides 3 matching conversations" in page.inner_text("#count")
    page.get_by_role("searchbox").fill("moody")
    assert "The filter “Fixed” hides 1 matching conversation" in page.inner_text("#detail")
    page.get_by_role("button", name="Search without filters").click()
    assert names(page) == ["moody"]


@pytest.fixture
def history_page(turngate, tmp_path):
    def render(runs):
        return turngate("history", save(runs, tmp_path / "runs"), "--format", "html").stdout

    return render


def test_a_failing_cell_of_the_history_opens_its_own_runs_cause_and_reply(visit, history_page):
    case, attack = simple("sum"), "<img src=x onerror=alert(1)> 7"
    runs = scenarios.base_runs(*([(case, [reply])] for reply in ("1", attack, "It is 8.", "1")))
    page = visit(history_page(runs), **PHONE)
    page.locator(".cell.failed").first.click()
    assert page.inner_text("#panel .said") == attack
    assert "2a2b3c4d5e6f · 2025-12-22 22:00 UTC" in page.inner_text("#panel")
    page.get_by_role("button", name="Later").click()
    assert page.inner_text("#panel .said") == "It is 8."
    assert "expected 1, got 8" in page.inner_text("#panel .causes")
    assert page.locator("html").evaluate("node => node.scrollWidth <= node.clientWidth")


def test_the_historys_runs_and_cells_can_be_read_by_keyboard(visit, history_page):
    page = visit(history_page(scenarios.eventful_history()))
    for key in ("Tab", "Enter", "ArrowLeft", "ArrowLeft"):
        page.keyboard.press(key)
    assert "4a2b3c4d5e6f · 2025-12-24" in page.inner_text("#panel")
    listed = [text.split()[0] for text in page.locator("#panel h3").all_text_contents()]
    assert listed == ["breaks", "rarely", "moody", "old-bug"]
    page.keyboard.press("ArrowLeft")
    assert "1 was not graded" in page.inner_text("#panel")
    assert "HTTP 429" in page.inner_text("#panel")
    for key in ("ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert page.inner_text("#panel h3") == "breaks turn 1: passed 0/4"
    page.keyboard.press("Escape")
    assert not page.locator("#panel").is_visible()
    assert page.locator(".cell.failed:focus").count() == 1


def test_the_page_of_compare_has_whole_replies_side_by_side_under_lasting_headings(
    visit, turngate, tmp_path
):
    for name, end in (("good", "1"), ("bad", "2")):
        api.save_results(results(*long_run(end)), tmp_path / f"{name}.json")
    html = turngate("compare", "good.json", "bad.json", "--format", "html").stdout
    page = visit(html)
    good, bad = page.locator(".turn").first.locator(".said").all()
    assert (good.text_content(), bad.text_content()) == (LONG + "1", LONG + "2")
    assert good.bounding_box()["x"] + good.bounding_box()["width"] < bad.bounding_box()["x"]
    for window in (WIDE, PHONE):
        page = visit(html, **window)
        page.locator(".said").first.evaluate(
            "n => scrollBy(0, n.getBoundingClientRect().top + 400)"
        )
        assert is_seen(page, ".turn h3 >> nth=0")
        assert is_seen(page, ".turn h4 >> nth=0")
        assert page.locator("html").evaluate("node => node.scrollWidth <= node.clientWidth")
