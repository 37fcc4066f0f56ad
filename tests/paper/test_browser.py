"""The report in a real browser, which may make no request and log no error."""

import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP = {"viewport": {"width": 1280, "height": 1000}}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}

pytestmark = pytest.mark.skipif(BROWSER is None, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    @contextmanager
    def open_report(fit, device, **options):
        path = tmp_path_factory.mktemp("report") / "report.html"
        fit.report(path, **options)
        assert path.stat().st_size < 8e6
        with browser.new_context(offline=True, **device) as context:
            page, faults, requests = context.new_page(), [], []
            page.on("console", lambda message: faults.append(message.text))
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())
            page.locator("#main svg").evaluate("svg => svg.scrollIntoView({block: 'center'})")
            yield page
            assert (
                page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
            )
        assert faults == []
        assert requests == [path.as_uri()]

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=BROWSER) as browser,
    ):
        yield open_report


def ticks(page, axis):
    """The middle of each label on an axis of the main figure, in pixels of the screen."""
    size = {"x": "width", "y": "height"}[axis]
    script = f"""labels => labels.map(label => {{
        const box = label.getBoundingClientRect();
        return [label.textContent, box.{axis} + box.{size} / 2];
    }})"""
    return dict(page.locator(f"#main text.{axis}").evaluate_all(script))


def span(page):
    depths = [float(label.replace("−", "-")) for label in ticks(page, "y")]
    return max(depths) - min(depths)


def assert_reads(page, fit, near, slack):
    """The reading is for a depth near the one pointed at, and gives that depth's ages."""
    place, said = page.inner_text("#reading").splitlines()[0].split(": ", 1)
    depth = float(place.split()[0])
    assert depth == pytest.approx(near, abs=slack)
    assert said == repr(fit.event(depth)).split(": ", 1)[1]


def test_the_page_opens_with_the_verdict_and_users_text_stays_text(opened, core, awkward):
    with opened(core, DESKTOP) as page:
        assert page.locator("h1 + .verdict p").all_inner_texts() == core.verdict
        assert set(awkward) <= set(page.locator("td").all_inner_texts())
        assert page.locator("b").count() == 0
        assert page.locator("#methods p").all_inner_texts() == core.methods().split("\n\n")
        assert page.locator(".chart svg").count() == page.locator(".chart").count() > 5
        page.locator("#main [data-note*='poorly']").hover()
        assert f"{awkward[0]}: 5135 ± 40" in page.inner_text("#reading")
        page.click("#copy")
        assert page.inner_text("#copy") == "Copied"


def test_the_mouse_reads_zooms_and_moves(opened, core):
    with opened(core, DESKTOP) as page:
        whole, x, y = span(page), ticks(page, "x")["4000"], ticks(page, "y")["200"]
        page.mouse.move(x, y)
        assert_reads(page, core, 200, 3)
        page.mouse.wheel(0, -300)
        page.wait_for_selector("#main .zoomed")
        assert span(page) < whole / 2
        assert ticks(page, "y")["200"] == pytest.approx(y, abs=4)
        page.mouse.down()
        page.mouse.move(x, y - 60, steps=3)
        page.mouse.up()
        assert ticks(page, "y")["200"] == pytest.approx(y - 60, abs=4)
        page.click("#reset")
        assert span(page) == whole
        page.mouse.move(x, ticks(page, "y")["400"])
        for _ in range(15):
            page.press("#main .chart", "ArrowDown")
        assert_reads(page, core, 428, 4)
        assert "extrapolated" in page.inner_text("#reading")


def test_fingers_read_and_pinch_on_a_phone(opened, cliff):
    with opened(cliff, PHONE) as page:
        whole, y = span(page), ticks(page, "y")["4"]
        assert ticks(page, "y")["8"] < y
        page.touchscreen.tap(200, y)
        assert_reads(page, cliff, 4, 0.1)
        screen = page.context.new_cdp_session(page)
        for kind, reach in [("Start", 20), ("Move", 40), ("Move", 70), ("End", 0)]:
            fingers = [{"x": 200 + side * reach, "y": y} for side in (-1, 1) if reach]
            screen.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers}
            )
        page.wait_for_selector("#main .zoomed")
        assert span(page) < whole / 2


def test_each_side_of_a_hiatus_has_its_own_reading(opened, broken_core):
    with opened(broken_core, PHONE, calendar="ce") as page:
        assert "2000 BCE" in ticks(page, "x")
        assert "No date is doubtful. No depth is extrapolated." in page.inner_text(".verdict")
        for words, side in (("above", "younger"), ("below", "older")):
            nudge = 1e-3 if side == "older" else -1e-3
            said = page.evaluate(f"readingAt(drawn.y(50) + {nudge}).text")
            name = f"50 cm, {words} the hiatus"
            assert said == repr(broken_core.event(50, name=name, side=side, calendar="ce"))


def test_the_tables_and_the_figure_download(opened, core):
    def download(name):
        with page.expect_download() as started:
            page.get_by_text(f"Download {name}").click()
        return started.value.path()

    with opened(core, DESKTOP) as page:
        ages = pd.read_csv(download("ages.csv"))
        pd.testing.assert_frame_equal(ages, core.summary(), check_dtype=False, rtol=1e-9)
        assert "'=1+1" in pd.read_csv(download("dates.csv"))["id"].tolist()
        texts = ElementTree.parse(download("SVG")).findall(".//{*}text")
        assert "Age (cal BP)" in [text.text for text in texts]
