"""The pages in headless Chromium and Firefox. Each browser has one process and one tab for all tests."""

import re
import shutil
from io import BytesIO

import pandas as pd
import pytest
import soundfile
from comparison_cases import copy_run, score_angular_errors
from fabricated_runs import NO_DIRECTIONS, create_clip_tables, create_condition, write_fabricated_run
from html_parsing import HOSTILE_TEXT

from seldbench import history, leaderboard, open_run
from seldbench.reports.page import clip_page, report
from seldbench.reports.storage.schema import SystemInfo
from seldbench.scenes.catalogue import Scene

playwright = pytest.importorskip("playwright.sync_api")
EXECUTABLES = {
    "chromium": shutil.which("chromium") or shutil.which("chromium-browser"),
    "firefox": shutil.which("firefox") or shutil.which("firefox-esr"),
}
OFFLINE_FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
NO_BFCACHE = {"browser.sessionhistory.max_total_viewers": 0}
"""Back then reloads a page, as in Playwright's Chromium."""
PHONE_WIDTH = 390
TIMEOUT_MILLISECONDS = 180_000
"""A page loads in about a second, but other tests can occupy every core."""
LONG_NAME = "a-long-name-of-a-nightly-build-{}-with-a-long-suffix"
ERRORS = {101: [5] * 9 + [40] * 3, 102: [5, 40, 50] * 4}
"""By build number, the angular error in each of 12 clips."""
IS_UNCOVERED = """(element) => {
  const box = element.getBoundingClientRect();
  const y = box.top + box.height / 2;
  return [box.left + 2, box.right - 2].every((x) => element.contains(document.elementFromPoint(x, y)));
}"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """114 rows of scenes, and one worst clip a system in scene 2."""
    systems = [SystemInfo(name=HOSTILE_TEXT, oracle=True), SystemInfo(name=NO_DIRECTIONS)]
    layouts = [((100, -29), (0,)), ((30, -30, 90), (0, 10)), ((31, -31), (10,)), ((-90, 0), (0,)), ((-5, 9), (10,))]
    layouts += [((azimuth, -170), (20,)) for azimuth in range(150, 164)]
    scenes = [Scene(number, *layout, factors={"floor": "parquet"}) for number, layout in enumerate(layouts, 1)]
    conditions = [create_condition("room", name="room 3"), create_condition("diffuse_noise", 10)]
    directory = tmp_path_factory.mktemp("run")
    run = write_fabricated_run(directory, systems, scenes=scenes, conditions=conditions, worst_clip_count=1)
    report([run], run.folder / "report.html")
    return run


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    """A directory with two scored runs named `run`, and their report, leaderboard and history."""
    directory = tmp_path_factory.mktemp("builds")
    runs = []
    for day, (number, errors) in enumerate(ERRORS.items(), 1):
        scored = score_angular_errors(errors, directory / str(number), name=f"network-{number}")
        destination = directory / LONG_NAME.format(number) / "run"
        runs.append(copy_run(scored, destination, date=f"2027-01-0{day}T12:00Z", commit=None))
    report(runs, directory / "report.html")
    leaderboard(runs, directory)
    history(runs, directory / "history.html")
    return directory


@pytest.fixture(scope="module")
def driver():
    with playwright.sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module", params=EXECUTABLES)
def tab(driver, request):
    if not (path := EXECUTABLES[request.param]):
        pytest.skip(f"needs {request.param} on the PATH")
    if request.param == "chromium":
        browser = driver.chromium.launch(executable_path=path, args=[*OFFLINE_FLAGS.split(), "--disable-sync"])
    else:  # this channel drives an unpatched Firefox, through WebDriver BiDi
        browser = driver.firefox.launch(channel="moz-firefox", executable_path=path, firefox_user_prefs=NO_BFCACHE)
    with browser:
        try:
            page = browser.new_page()
        except playwright.Error as error:
            if "unknown command" not in error.message:
                raise
            pytest.skip(f"{request.param} {browser.version} is too old for this Playwright: {error.message}")
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        yield page


@pytest.fixture
def open_page(tab):
    """Return a function that opens a file. Fail if the page logs a message or requests another resource."""
    messages, urls, opened_urls = [], [], set()
    listeners = dict.fromkeys(("console", "pageerror", "dialog"), lambda message: messages.append(str(message)))
    listeners["request"] = lambda request: urls.append(request.url)
    tab.goto("about:blank")  # so that the next history entry is new
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_page(path, width=1280):
        opened_urls.add(path.as_uri())
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(path.as_uri())
        return tab

    yield open_page
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert messages == []
    assert {url.partition("#")[0] for url in urls if not url.startswith("data:")} <= opened_urls


def read_rows(page, selector):
    """Return the text of each cell of each row of a table, with single spaces."""
    script = "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim().replace(/\\s+/g, ' ')))"
    return page.locator(selector).first.locator("tr").evaluate_all(script)


def read_column(page, heading):
    index = page.locator("#scenes th").all_text_contents().index(heading)
    return page.locator(f"#scenes td:nth-child({index + 1})").all_text_contents()


@pytest.mark.parametrize("width", [1280, PHONE_WIDTH])
def test_pages_fit_and_chart_text_is_legible(open_page, run, builds, width):
    for path in (run.folder / "report.html", *builds.glob("*.html")):
        page = open_page(path, width)
        page.evaluate("document.querySelectorAll('details').forEach((element) => element.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path.name
        assert all(page.evaluate("[...document.images].map((image) => image.naturalWidth)"))
        sizes = page.evaluate("""[...document.querySelectorAll('.chart text')].map((text) => {
          const { a, b } = text.getScreenCTM();
          const isClipped = text.getBoundingClientRect().left < 0;
          return isClipped ? 0 : parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b);
        })""")
        assert sizes or path.name == "leaderboard.html"
        assert all(size > 11 for size in sizes), path.name


def test_value_has_one_interval_with_its_method(open_page, builds):
    row = open_run(builds / "101").summary.set_index("metric").loc["f"]
    page = open_page(builds / "report.html")
    for prefix, value, selectors in (
        ("", row["value"], ["#corrected-and-official", "#headline", "#leaderboard table"]),
        ("official_", row["official"], ["#corrected-and-official", "#official", "#leaderboard-official"]),
    ):
        expected = f"{value:.3f}[{row[prefix + 'low']:.3f}, {row[prefix + 'high']:.3f}]"
        for selector in selectors:
            assert expected in read_rows(page, selector)[1], selector
    for selector in ("#corrected-and-official", "#leaderboard"):
        assert row["method"] in page.text_content(selector)
        assert "jackknife" in page.text_content(selector)


def test_clip_table_sorts_by_metric(open_page, run):
    page = open_page(run.folder / "report.html")
    page.click("#scenes .more")
    assert len(read_column(page, "Scene")) == 114
    values = run.scenes.query("metric == 'azm_err'")["value"].dropna()
    for ascending in (True, False):
        page.locator("#scenes th", has_text="AzmErr").click()
        expected = [f"{value:.1f}" for value in values.sort_values(ascending=ascending)]
        assert read_column(page, "AzmErr (°) ↓") == expected + ["–"] * 43  # nulls come last in both directions


def test_clip_table_filters_by_menu_and_search(open_page, run):
    page = open_page(run.folder / "report.html")
    page.select_option("select[name=Condition]", "room 3")
    page.select_option("select[name='SNR (dB)']", "10")
    assert read_column(page, "System") == [f"{HOSTILE_TEXT} (oracle-assisted)"] * 2 + [NO_DIRECTIONS] * 2
    page.fill("#scenes input", "NO-DIRECTIONS 31,")
    rows = run.scenes.query("condition == 'room 3' and scene == 3 and metric == 'dr_tw'")
    (value,) = rows.loc[rows["system"] == NO_DIRECTIONS, "value"]
    assert read_column(page, "Scene") == ["3"]
    assert read_column(page, "DR_tw ↑") == [f"{value:.3f}"]
    page.fill("#scenes input", "no such words")
    assert page.text_content("#scenes output") == "Showing 0 of 0 rows."


def test_clip_table_keeps_filters_and_order_after_going_back(open_page, run, builds):
    page = open_page(run.folder / "report.html")
    page.select_option("select[name=Condition]", "room 3")
    page.fill("#scenes input", NO_DIRECTIONS)
    page.locator("#scenes th", has_text="DR_tw").click()
    page.click("nav a[href='#glossary']")
    expected = read_rows(page, "#scenes table")
    assert len(expected) == 1 + 19
    open_page(builds / "history.html")
    page.evaluate("history.back()")
    page.wait_for_selector("#scenes td")
    assert read_rows(page, "#scenes table") == expected
    assert page.input_value("select[name=Condition]") == "room 3"
    assert page.input_value("#scenes input") == NO_DIRECTIONS


def test_clip_table_shows_first_row_after_sorting(open_page, run):
    scroller = open_page(run.folder / "report.html").locator("#scenes .scroll")
    assert scroller.evaluate("(element) => (element.scrollTop = 900, element.scrollTop)") == 900
    scroller.locator("th", has_text="DR_tw").dispatch_event("click")  # a real click would first scroll to the heading
    assert scroller.evaluate("(element) => element.scrollTop") == 0


def test_clip_table_ignores_hidden_columns_and_sorts_azimuths_by_number(open_page, run):
    page = open_page(run.folder / "report.html")
    page.fill("#scenes input", "parquet")  # the only level of a factor
    assert page.text_content("#scenes output") == "Showing 0 of 0 rows."
    page.fill("#scenes input", f"{NO_DIRECTIONS} baseline")
    page.locator("#scenes th", has_text="Azimuths").click()
    assert read_column(page, "Azimuths (°)")[:5] == ["-90, 0", "-5, 9", "30, -30, 90", "31, -31", "100, -29"]


def test_history_names_run_date_and_system_of_each_step(open_page, builds):
    page = open_page(builds / "history.html")
    first, second = (f"{LONG_NAME.format(number)}/run (2027-01-0{number - 100} 12:00)" for number in ERRORS)
    assert read_rows(page, "#steps")[1] == [f"network-102 in {second}since {first}"]
    assert page.locator("h2").first.text_content() == "network-101 → network-102"
    assert [row[0] for row in read_rows(page, "#values-1")[1:]] == [
        f"network-101 in {first}",
        f"network-102 in {second}",
    ]
    first_label, first_date, second_label, second_date = (
        page.locator(".chart").first.locator("svg svg text").all_text_contents()
    )
    assert ("101" in first_label, "102" in second_label) == (True, True)
    assert (first_date, second_date) == ("2027-01-01", "2027-01-02")


@pytest.mark.parametrize(
    ("name", "table"), [("leaderboard", "#leaderboard table"), ("history", "#values-1"), ("history", "#steps")]
)
def test_phone_shows_name_beside_each_number(open_page, builds, name, table):
    page = open_page(builds / f"{name}.html", PHONE_WIDTH)
    row = page.locator(table).first.locator("tbody tr:has(td)").first
    for cell in (row.locator("td").first, row.locator("td").last):
        cell.evaluate("(element) => element.scrollIntoView({block: 'center', inline: 'nearest'})")
        assert cell.evaluate(IS_UNCOVERED)
        assert row.locator("th").evaluate(IS_UNCOVERED)
    assert re.search("network-101|ER", row.locator("th").text_content())


def test_worst_clip_describes_its_sources_and_links_to_its_row(open_page, run):
    page = open_page(run.folder / "report.html")
    clip = page.locator(".clip").first
    assert "Target at 30° azimuth; distractors at -30° (SNR 0 dB), 90° (SNR 10 dB)." in clip.text_content()
    assert clip.locator(".directions .unlabelled").get_attribute("d") == "M0.00 -90H30.00"
    page.fill("#scenes input", "no such words")
    clip.get_by_text("Show its row").click()
    linked_row = page.locator("#scenes .linked td")
    assert linked_row.all_text_contents()[:3] == [f"{HOSTILE_TEXT} (oracle-assisted)", "baseline", "2"]
    assert linked_row.first.evaluate(IS_UNCOVERED)
    page.click("#scenes .unlink")
    assert page.text_content("#scenes output") == "Showing 100 of 114 rows."


def test_figures_start_with_ranking_metric(open_page, run):
    page = open_page(run.folder / "report.html")
    for figure in ("#by-snr", "#by-number-of-sources", "#diffuse-noise", "#diffuse-noise-change"):
        assert page.locator(f"{figure} h4").first.text_content() == "BAC_tw ↑"


def test_leaderboard_headings_show_definitions_on_keyboard_focus(open_page, builds):
    page = open_page(builds / "leaderboard.html")
    assert page.locator("thead th:not(:has(abbr[tabindex='0'][title]))").count() == 0
    page.locator(".scroll").first.focus()
    for heading in read_rows(page, "table")[0]:
        page.keyboard.press("Tab")
        script = "[document.activeElement.textContent, getComputedStyle(document.activeElement, '::after').position]"
        assert page.evaluate(script) == [heading, "fixed"]


def test_pages_have_no_raw_wording(open_page, run, builds):
    for path in (*builds.glob("*.html"), run.folder / "report.html"):
        text = open_page(path).inner_text("body")
        assert not re.findall(r"\w+\(s\)|n_sources|snr_db", text), path.name
    assert "Number of sources: 2" in text


def test_worst_clips_are_ordered_by_their_label_and_play_as_mp3(open_page, tmp_path):
    clips, events = create_clip_tables("mine", HOSTILE_TEXT, ["bell"], seconds=2, has_audio=True).values()
    assert soundfile.info(BytesIO(clips["audio"][0])).format == "OGG"  # as in older runs
    clips = pd.concat([clips, clips]).assign(errors_per_second=[1, 2], error_rate=[0.5, 0.1])
    page = open_page(clip_page(clips, events, "fabricated", tmp_path / "clip.html"))
    assert page.locator(".clip b").all_text_contents() == [f"{n}.00 wrong decisions a second." for n in (2, 1)]
    assert page.locator("audio").first.get_attribute("src").startswith("data:audio/mpeg;base64,//")  # a frame header
    page.click("h1")  # browsers block playback until a user gesture
    page.evaluate("document.querySelector('audio').play()")
    page.wait_for_selector(".playhead", state="visible")
    assert 0.09 < page.evaluate("document.querySelector('audio').duration") < 0.25  # MP3 pads the 0.1 s
