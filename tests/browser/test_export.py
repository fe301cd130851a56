"""An exported file, opened with the network off."""

import pytest
from playwright.sync_api import expect

import explorer
from explorer.widget.tabs import TABS
from tests.browser.actions import go_to, node, table_rows, wait_for_checks, wait_for_step
from tests.draw import cases

pytestmark = pytest.mark.browser

LIGHT, DARK = "rgb(255, 255, 255)", "rgb(21, 24, 30)"


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    trace = explorer.trace(explorer.example("digits_int8"))
    return trace.to_html(tmp_path_factory.mktemp("export") / "digits.html")


@pytest.fixture
def open_file(lab):
    """Afterwards, the page must have asked for nothing, logged nothing and shown no error."""
    context = lab.browser.new_context(offline=True, viewport={"width": 1300, "height": 900})
    page, complaints = context.new_page(), []
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("request", lambda it: it.is_navigation_request() or complaints.append(it.url))

    def open_(path, fragment=""):
        page.goto(path.as_uri() + fragment)
        root = page.locator(".px[data-step]")
        wait_for_checks(root)
        return root

    yield open_
    expect(page.locator(".px-error:visible, .px-job-failure")).to_have_count(0)
    context.close()
    assert not complaints


def visit(root, name):
    root.get_by_role("tab", name=TABS[name].title).click()
    panel = root.get_by_role("tabpanel")
    expect(panel).to_have_attribute("data-tab", name)
    return panel


def visit_every_tab(root, steps):
    for name in TABS:
        panel = visit(root, name)
        for step in steps:
            go_to(root, step)
        expect(panel).not_to_be_empty()
        expect(root.locator(".px-error:visible, .px-notice:visible")).to_have_count(0)
        expect(root.locator(".px-needs-kernel:visible")).to_have_count(0)


def test_it_steps_and_every_tab_follows(open_file, digits):
    root = open_file(digits)
    root.page.keyboard.press("ArrowRight")
    wait_for_step(root, 1)
    expect(root.locator(".px-header")).to_contain_text("0 wrong")
    visit_every_tab(root, [5, 60, 118])


@pytest.mark.parametrize("rule", [cases.drop_relu, "quant"], ids=["a wrong step", "no steps"])
def test_other_traces_open_in_every_tab(open_file, tmp_path, rule):
    root = open_file(explorer.trace(cases.transposes(), rule).to_html(tmp_path / "trace.html"))
    expect(root.locator("svg g[data-op]:visible, svg g[data-key]:visible").first).to_be_visible()
    visit_every_tab(root, [])


def test_scales_precision_and_details_are_filled(open_file, digits):
    root = open_file(digits, "#step=118")
    panel = visit(root, "precision")
    expect(panel.locator(".px-map-frame")).to_have_attribute("data-position", "119")
    for view in ("Conversions", "Price", "Decisions"):
        panel.get_by_role("button", name=view, exact=True).click()
        expect(table_rows(panel).first).to_be_visible()
    table_rows(panel).filter(has_text="conv2d").first.click()
    expect(panel.locator(".px-history")).to_be_visible()
    panel = visit(root, "scales")
    table_rows(panel).first.click()
    expect(panel.locator(".px-scale-view svg").first).to_be_visible()
    go_to(root, 10)
    expect(root.locator(".px-details")).to_contain_text("after step 10")
    expect(root.locator(".px-details")).to_contain_text("They need the live widget")


def test_a_map_from_an_earlier_step_says_so(open_file, tmp_path, monkeypatch):
    monkeypatch.setattr("explorer.widget.tabs.precision._OFFLINE_MAP_OPS", 1)
    trace = explorer.trace(explorer.example("digits_cnn"), "bf16")
    stop = trace.history.runs[0].stop
    root = open_file(trace.to_html(tmp_path / "trace.html"), f"#step={stop + 1}")
    note = visit(root, "precision").locator(".px-stored-at")
    note.get_by_role("button", name=f"step {stop - 1}").click()
    wait_for_step(root, stop - 1)
    expect(note).to_be_empty()


def test_what_is_not_embedded_gets_a_calm_notice(open_file, tmp_path, monkeypatch):
    monkeypatch.setitem(TABS, "ir_text", TABS["ir_text"]._replace(offline=lambda session: ()))
    root = open_file(explorer.trace(cases.transposes(), "clean").to_html(tmp_path / "trace.html"))
    root.get_by_role("tab", name="IR text").click()
    expect(root.locator(".px-notice")).to_contain_text("needs the live widget")
    visit(root, "step")
    expect(root.locator(".px-notice")).to_have_count(0)


def test_the_address_holds_the_step(open_file, digits):
    root = open_file(digits, "#step=40")
    wait_for_step(root, 40)
    root.page.keyboard.press("ArrowRight")
    expect(root.page).to_have_url(f"{digits.as_uri()}#step=41")
    open_file(digits, "#step=99999")
    wait_for_step(root, 118)


def test_the_theme_follows_the_system_and_the_toggle(open_file, digits):
    root = open_file(digits)
    expect(root).to_have_css("background-color", LIGHT)
    root.page.emulate_media(color_scheme="dark")
    expect(root).to_have_css("background-color", DARK)
    root.get_by_label("Switch between light and dark").click()
    expect(root).to_have_css("background-color", LIGHT)


def test_it_fills_the_window_and_fits_a_narrow_one(open_file, digits):
    root = open_file(digits)
    # A tall drawing makes the page longer than the window.
    height = root.page.evaluate("document.documentElement.scrollHeight")
    assert root.bounding_box() == pytest.approx(
        {"x": 0, "y": 0, "width": 1300, "height": max(height, 900)}, abs=1
    )
    root.page.set_viewport_size({"width": 380, "height": 800})
    for name in TABS:
        visit(root, name)
        assert root.page.evaluate("document.documentElement.scrollWidth") == 380


def test_names_stay_text(open_file, tmp_path):
    name = f"</script><!--{cases.ODD_NAME}"
    trace = explorer.trace(cases.transposes(name), cases.mark_relu)
    root = open_file(trace.to_html(tmp_path / "trace.html"))
    assert root.page.title() == f"{name} · pir-explorer"
    expect(root.locator(".px-name")).to_have_text(name)
    node(root, "after", 1).click()
    expect(root.locator(".px-details")).to_contain_text("<img src=x>")
    visit_every_tab(root, [])
    expect(root.page.locator("img")).to_have_count(0)


def test_the_groups_and_the_filter_need_no_kernel(open_file, digits):
    root = open_file(digits)
    root.get_by_text("17 ops are handed to oneDNN.").click()
    expect(root.locator(".px-summary")).to_contain_text("has a oneDNN kernel")
    root.get_by_placeholder("Op or layer").fill("softmax")
    for key in ("Enter", "ArrowDown"):
        root.page.keyboard.press(key)
    expect(root.locator(".px-summary")).to_contain_text("onednn_op.softmax")
