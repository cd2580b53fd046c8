"""The report in headless Chromium. With no browser the tests are skipped, unless KINSENS_REQUIRE_BROWSER is set."""

import os
import shutil
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import kinsens as ks

TIMES = np.linspace(0, 4, 201)
HOSTILE = [
    "<script>",
    "</script><script>ran=1</script>",
    "=cmd()",
    r"$\frac$",
    "<b>x</b> &lt; %{y}",
    "<img src=x onerror=ran=1>",
    "<!--",
]


@pytest.fixture(scope="module")
def browser(unsanitized_children):
    with sync_playwright() as playwright:
        programs = (playwright.chromium.executable_path, "chromium", "google-chrome", "chromium-browser")
        program = next(filter(None, map(shutil.which, programs)), None)
        if program is None:
            give_up = pytest.fail if os.environ.get("KINSENS_REQUIRE_BROWSER") else pytest.skip
            give_up(
                "The report is not tested in a browser. Install Chromium, or run: playwright install chromium"
            )
        with playwright.chromium.launch(executable_path=program) as running:
            yield running


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a model's report, and at the end demands that it made no error and no request."""
    path, errors, requests = tmp_path / "report.html", [], []
    page = browser.new_page()
    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(net, **options):
        ks.report(net, TIMES, path, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert errors == []
    assert requests == [path.as_uri()]


def drawn(page, section, chart=0):
    return page.locator(f"#{section} .chart").nth(chart).evaluate("chart => chart.data")


def hover(page, section):
    """Points at the middle of the first curve, and gives the label that appears."""
    chart = page.locator(f"#{section} .chart").first
    chart.evaluate("chart => Plotly.Fx.hover(chart, [{curveNumber: 0, pointNumber: 10}])")
    return chart.locator(".hovertext")


@pytest.mark.filterwarnings("ignore:The response of .* swings ever wider")
def test_the_selector_changes_the_charts(opened):
    net = ks.examples.oscillator()
    page = opened(net)
    assert page.locator("h2").count() == 11
    expected = ks.response(net, TIMES)
    for name in ("S2", "S1"):
        page.get_by_label("Output").select_option(name)
        assert drawn(page, "trajectories")[0]["y"] == pytest.approx(expected[name], rel=1e-5)
        assert drawn(page, "uncertainty")[2]["y"] == pytest.approx(expected[name], rel=1e-4)
        leader = drawn(page, "parameters", 1)[0]
        effect = expected[name, leader["name"]] * net.parameters[leader["name"]] / expected[name][1:].mean()
        assert leader["y"] == pytest.approx(effect, rel=0.01, abs=1e-4)
        expect(page.locator("#findings")).to_contain_text(f"{name} goes from {expected[name][0]:.4g}")
    expect(hover(page, "trajectories")).to_contain_text(f"{expected['S1'][10]:.5g}")


def test_a_spike_that_is_off_the_chart_shows_after_a_double_click(opened):
    net = ks.Network.from_reactions({"in": ("-> A", "1"), "out": ("A ->", "1e5 * A")}, species={"A": 1e-3})
    page = opened(net, outputs="out", sections="trajectories")
    expect(page.locator(".note")).to_contain_text("100 at t = 0 is off the chart")
    chart = page.locator(".chart")
    assert chart.evaluate("chart => chart.layout.yaxis.range[1]") < 2
    chart.dblclick(force=True, delay=20)
    page.wait_for_function("() => document.querySelector('.chart').layout.yaxis.range[1] > 100")


def test_names_stay_text(opened, saved):
    ids = [f"X{i}" for i in range(len(HOSTILE))]
    net = ks.Network.from_reactions(
        {f"R{key}": (f"{key} ->", f"{i + 1} * ({key} - 0.5)") for i, key in enumerate(ids)},
        species=dict.fromkeys(ids, 1.0),
        name=HOSTILE[1],
    )
    net.to_sbml(path := saved("", "model.xml"))
    text = path.read_text()
    for key, name in zip(ids, HOSTILE, strict=True):
        text = text.replace(f' id="{key}"', f' id="{key}" name={quoteattr(name)}')
    page = opened(ks.load(saved(text)))

    assert page.locator("h1").text_content() == HOSTILE[1]
    assert set(HOSTILE) <= set(page.locator("#model td").all_text_contents())
    assert set(page.locator("#trajectories .legendtext").all_text_contents()) == set(HOSTILE)
    for key, name in zip(ids, HOSTILE, strict=True):
        page.get_by_label("Output").select_option(label=f"{key}: {name}")
        assert page.locator("#trajectories .ytitle").first.text_content() == name
        expect(hover(page, "trajectories")).to_contain_text(name)
        assert page.locator("#findings p").first.text_content().startswith(name)
        assert page.locator("#features .xtitle").first.text_content() == f"feature of {name}"
    assert page.evaluate("typeof ran") == "undefined"
    assert page.locator("script").count() == 3
    assert page.locator("img, b").count() == 0
