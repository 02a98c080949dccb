"""Opens the report in headless Chromium, and asks the page what it shows."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from margrave import tune

HOSTILE = "</text></svg><script>window.ran=1</script><img src=x onerror='window.ran=1'> & \"more\""
SPILLED_TEXTS = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const [own, frame] = [text, text.ownerSVGElement].map(each => each.getBoundingClientRect());
    return own.left < frame.left - 2 || own.right > frame.right + 2
        || own.top < frame.top - 2 || own.bottom > frame.bottom + 2;
}).map(text => text.textContent)"""
BROKEN_NUMBERS = """() => [...document.querySelectorAll("td")].filter(cell => {
    const range = new Range();
    range.selectNodeContents(cell);
    return /^[0-9.%]+$/.test(cell.textContent) && range.getClientRects().length > 1;
}).map(cell => cell.textContent)"""


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        pytest.skip("install Chromium to test the report")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens r.html, and checks what holds for every report."""

    def open_report():
        page, requests, messages = browser.new_context(offline=True).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(address := (tmp_path / "r.html").as_uri())
        assert (requests, messages) == ([address], [])
        assert page.locator("script, img").count() == 0
        assert page.evaluate(SPILLED_TEXTS) == []
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert "NaN" not in page.content()
        return page

    return open_report


def sections(page):
    return " ".join(page.eval_on_selector_all("section", "all => all.map(each => each.id)"))


def test_two_classes_with_quality(command, opened):
    arguments = "tune cells.csv --label diagnosis --uncertainty radius_se -o m --report r.html"
    found, page = command(arguments), opened()
    weights = " feature-weights" * bool(found["feature_weights"])
    assert sections(page) == (
        f"verdict{weights} grid quality-modes quality-bins folds confusion roc precision-recall boundary suspects command"
    )
    verdict = page.inner_text("#verdict")
    assert f"{found['error']:.2%}" in verdict
    assert found["quality"]["sentence"] in verdict
    assert f"margrave {arguments}" in page.inner_text("#command")
    assert sum(map(int, page.locator("#confusion g:has(title) text").all_text_contents())) == 569


def test_many_classes_with_long_and_hostile_names(command, opened, tmp_path):
    random = np.random.default_rng(0)
    classes = np.arange(520) % 26
    frame = pd.DataFrame({HOSTILE: classes % 5, "b": classes // 5}) + random.normal(
        0, 0.4, (520, 2)
    )
    frame["y"] = [f"{HOSTILE} number {each} of many that end alike" for each in classes]
    frame.to_csv(tmp_path / "t.csv", index=False)
    command("cv t.csv --label y --report r.html")
    page = opened()
    assert sections(page) == "verdict folds confusion roc boundary suspects command"
    assert "<script>window.ran=1" in page.inner_text("#suspects")
    names = page.locator("#confusion text[text-anchor=end]").all_text_contents()
    assert len(set(names)) == 26
    assert page.evaluate(BROKEN_NUMBERS) == []


def test_regression_from_python(cells, opened, tmp_path):
    tune(
        cells[["radius_mean", "texture_mean"]],
        cells["area_mean"],
        learner="svr",
        report=tmp_path / "r.html",
    )
    page = opened()
    assert sections(page) == "verdict feature-weights grid folds residuals suspects command"
    assert page.locator("#residuals circle").count() == 2 * 569
    assert "learner='svr'" in page.inner_text("#command")
