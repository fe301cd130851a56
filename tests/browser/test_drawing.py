import json

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    explore,
    explore_example,
    node,
    open_tab,
    wait_for_checks,
    wait_for_step,
)
from tests.draw.cases import ODD_NAME
from tests.support.readability import SURVEY, WANTED

pytestmark = pytest.mark.browser


def place(root, side, op):
    box = node(root, side, op).locator(".px-box").bounding_box()
    pane = root.locator(f"[data-side={side}]").bounding_box()
    return [box["x"] - pane["x"], box["y"] - pane["y"], box["width"]]


def test_both_sides_pan_and_zoom_together(notebook):
    root = explore(notebook, "cases.transposes(), 'clean'")
    wait_for_checks(root)
    x, y, width = place(root, "before", 1)
    pane, mouse = root.locator("[data-side=after]").bounding_box(), notebook.page.mouse
    mouse.move(pane["x"] + 20, pane["y"] + 60)
    mouse.down()
    mouse.move(pane["x"] + 60, pane["y"] + 90, steps=2)
    mouse.up()
    assert place(root, "before", 1) == pytest.approx([x + 40, y + 30, width], abs=1)
    root.get_by_label("Zoom in").click()
    assert place(root, "after", 1)[2] == pytest.approx(width * 1.25, abs=1)
    assert place(root, "before", 1)[1:] == pytest.approx(place(root, "after", 1)[1:], abs=1)
    root.get_by_label("Show all").click()
    assert place(root, "before", 1) == pytest.approx([x, y, width], abs=1)


def test_neighbours_expand(notebook):
    root = explore(notebook, "cases.transposes(), 'clean'")
    expect(node(root, "after", 0)).to_have_count(0)
    node(root, "before", 1).locator(".px-expand").click()
    expect(node(root, "after", 0)).to_be_visible()


def test_an_op_shows_its_details_and_leads_to_its_steps(notebook):
    root = explore_example(notebook, "digits_cnn", "bf16")
    root.locator("[data-side=after] .px-node.px-changed").click()
    details = root.locator(".px-details")
    for text in ("onednn_op.conv2d", "Conv2D", "strides", "range"):
        expect(details).to_contain_text(text)
    later = details.locator(".px-event .px-link").nth(1)
    step = later.text_content()
    later.click()
    wait_for_step(root, step)
    expect(details).to_contain_text('"bfloat16"')
    expect(root.locator("[data-side=after] .px-selected")).to_contain_text("float32 → bfloat16")
    notebook.page.keyboard.press("Escape")
    expect(details).to_be_hidden()


def test_names_stay_text_everywhere(notebook):
    root = explore(notebook, "cases.transposes(cases.ODD_NAME), cases.mark_relu")
    node(root, "after", 0).click()
    for part in (".px-name", ".px-summary", ".px-panes", ".px-details"):
        expect(root.locator(part)).to_contain_text(ODD_NAME)
    for title in ("Step", "IR text"):
        expect(open_tab(root, title)).to_contain_text("<img src=x>")
        expect(root.locator("img")).to_have_count(0)


def test_a_trace_without_steps_shows_its_graph_and_tabs(notebook):
    root = explore(notebook, "cases.linear(), 'clean'")
    wait_for_checks(root)
    expect(root.locator(".px-summary")).to_contain_text("No pass matched")
    expect(node(root, "graph", 2)).to_contain_text("matmul")
    root.press("End")
    for title, text in (("Scales", "no scales"), ("Precision", "matmul #2"), ("IR text", "pd_op")):
        expect(open_tab(root, title)).to_contain_text(text)
    expect(root.get_by_role("alert")).to_have_count(0)


def test_an_error_in_python_is_shown_and_stepping_goes_on(notebook):
    root = explore_example(notebook, "faulty_cast")
    notebook.evaluate("setattr(w.trace.samples, 'tensors', lambda *_: 1 / 0)")
    root.locator(".px-node").first.click()
    expect(root.get_by_role("alert")).to_contain_text("ZeroDivisionError")
    root.press("ArrowRight")
    wait_for_step(root, 1)


def test_the_theme_is_followed(notebook):
    root = explore_example(notebook, "faulty_cast")
    box = root.locator(".px-context .px-box").first
    for theme, paper in (("dark", "rgb(21, 24, 30)"), ("light", "rgb(255, 255, 255)")):
        notebook.set_theme(theme)
        expect(root).to_have_css("background-color", paper)
        expect(box).to_have_css("fill", paper)


@pytest.mark.parametrize("width", [480, 800])
def test_a_narrow_window_cuts_off_no_control(notebook, width):
    notebook.page.set_viewport_size({"width": width, "height": 1100})
    root = explore_example(notebook, "digits_int8")
    wait_for_checks(root)
    frame = root.bounding_box()
    assert frame["x"] + frame["width"] <= width
    for part in root.locator(".px-button:visible, .px-tab, .px-pane, .px-outcome > *").all():
        box = part.bounding_box()
        assert box["x"] + box["width"] <= frame["x"] + frame["width"]


def test_nothing_covers_or_shrinks_a_wide_drawing(notebook):
    root = explore_example(notebook, "digits_int8", "quant")
    wait_for_checks(root)
    pane = root.locator("[data-side=before]")
    label = pane.locator("div.px-label").bounding_box()
    canvas = pane.locator("svg.px-drawing").bounding_box()
    assert label["y"] + label["height"] <= canvas["y"]
    pane.locator(".px-node.px-removed").first.click()
    expect(root.locator(".px-details")).to_be_visible()
    assert pane.locator("svg.px-drawing").bounding_box() == canvas


def test_a_trace_with_no_steps_leads_to_why_not(notebook):
    root = explore(notebook, "cases.transposes(), 'quant'")
    root.get_by_role("button", name="See why not").click()
    expect(root.get_by_role("tabpanel")).to_have_attribute("data-tab", "why_not")


def test_details_that_open_under_the_drawings_come_into_sight(notebook):
    notebook.page.set_viewport_size({"width": 900, "height": 760})
    root = explore(notebook, "cases.transposes(), 'clean'")
    node(root, "before", 1).locator(".px-box").click(position={"x": 8, "y": 20})
    expect(root.locator(".px-details")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("width", [700, 1100])
def test_every_changed_op_is_in_view_and_readable(notebook, width):
    notebook.page.set_viewport_size({"width": width, "height": 900})
    root = explore_example(notebook, "digits_int8", ["quant", "conv2d_bn_fuse_pass", "clean"])
    found = root.evaluate(SURVEY, json.loads(notebook.evaluate(WANTED).strip("'")))
    assert len(found) > 15
    assert [each["step"] for each in found if not each["isReadable"] or each["isSaid"]] == []


def test_a_bundle_opens_and_what_is_out_of_view_is_said(notebook):
    root = explore(notebook, "cases.fan_out(30), cases.drop_relu")
    wait_for_checks(root)
    notice = root.locator(".px-pane-notice")
    expect(node(root, "after", 31)).to_have_class("px-node px-involved")
    root.locator("[data-side=after] [data-bundle]").get_by_text("29 ops rewired").click()
    expect(notice).to_contain_text("marked ops out of view")
    notice.get_by_text("Show all").click()
    expect(notice).to_have_text("Fold again")
    notice.get_by_text("Fold again").click()
    expect(root.locator("[data-bundle]")).to_have_count(2)


def test_a_folded_operand_leads_to_its_op_and_full_screen_enlarges(notebook):
    root = explore(notebook, "cases.conv_and_norm(), 'conv2d_bn_fuse_pass'")
    root.locator("[data-side=before]").get_by_text("variance: 4 f32").click()
    expect(root.locator(".px-details")).to_contain_text('parameter_name"v"')
    height = root.locator(".px-sheet").bounding_box()["height"]
    root.get_by_label("Full screen").click()
    expect(notebook.page.locator(".px:fullscreen")).to_be_visible()
    assert root.locator(".px-sheet").bounding_box()["height"] > 1.5 * height
    root.get_by_label("Full screen").click()
    expect(notebook.page.locator(":fullscreen")).to_have_count(0)
