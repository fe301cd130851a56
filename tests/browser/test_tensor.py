import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser.actions import go_to, node, open_tab, wait_for_checks
from tests.widget import tensor_cases

pytestmark = pytest.mark.browser

# The lines below a node's title lead to its weights.
TITLE = {"x": 40, "y": 16}


def show(notebook, trace):
    code = f"from tests.widget.tensor_cases import *\nw = explorer.explore({trace})\nw"
    root = notebook.show(code)
    wait_for_checks(root)
    return root, root.get_by_role("tabpanel")


def follow_the_loop_variable(root):
    """From the tanh that the step drops, round the loop, and out to the first value."""
    graph = tensor_cases.looping().history.first
    relu, tanh = (graph.find(kind)[0] for kind in ("relu", "tanh"))
    scale = tanh.operand(0).op
    node(root, "before", scale.id).click(position=TITLE)
    details = root.locator(".px-details[data-op]").first
    feeders = details.locator(".px-loop-feeders .px-link")
    expect(feeders).to_have_text([graph.find("while")[0].label, relu.label, tanh.label])
    expect(details.locator(".px-role").first).to_have_text("x:")
    feeders.nth(1).click()
    expect(details).to_have_attribute("data-op", str(relu.id))


def test_a_wrong_step_leads_to_its_channel_its_elements_and_a_file(notebook):
    root, panel = show(notebook, "spoiled_channel('NHWC')")
    panel.get_by_role("button", name="See where the values differ").click()
    expect(panel).to_contain_text("Compared on sample 1, the worst of 3 samples.")
    sqnr = notebook.evaluate("round(w.trace.steps[0].verdict.sqnr_db, 1)")
    expect(panel.locator(".px-tensor-figures")).to_contain_text(f"SQNR {sqnr} dB")
    expect(panel).to_contain_text("Largest difference: 0.5, in channel 2")
    panel.locator(".px-bar-column").first.click()
    expect(panel).to_contain_text("No element of this channel differs.")
    panel.get_by_role("button", name="Show all").first.click()

    cells = panel.locator(".px-tensor-worst tbody tr").first.locator("td")
    expect(cells).to_have_count(4)
    index, before, after, _ = cells.all_inner_texts()
    cells.first.get_by_role("button").click()
    marked = panel.locator(".px-tensor-grid td[aria-current]")
    expect(marked).to_have_attribute("title", f"{index} = {after}")
    panel.get_by_role("button", name="Before", exact=True).click()
    expect(marked).to_have_attribute("title", f"{index} = {before}")
    with root.page.expect_download() as download:
        panel.get_by_role("button", name="Save as .npy").click()
    assert download.value.suggested_filename.endswith("_step_0_before.npy")
    place = tuple(map(int, index.strip("[]").split(",")))
    assert np.load(download.value.path())[place] == np.float32(before)

    panel.get_by_role("button", name="Where it differs").click()
    box = (heat_map := panel.locator(".px-heat-map")).bounding_box()
    _, row, column, _ = place
    centre = {"x": box["width"] * (column + 0.5) / 6, "y": box["height"] * (row + 0.5) / 5}
    heat_map.click(position=centre)
    expect(marked).to_have_text("0.5")
    expect(panel.locator(".px-tensor-reading")).to_contain_text(index)


def test_an_operand_leads_to_its_values_in_each_sample(notebook):
    root, panel = show(notebook, "spoiled_channel()")
    node(root, "before", 2).click(position=TITLE)
    root.get_by_role("button", name="See the values of x").click()
    grid = panel.locator(".px-tensor-grid")
    expect(grid.locator("tbody td")).to_have_count(30)
    expect(panel.get_by_role("img", name="Histogram")).to_be_visible()
    panel.get_by_label("On along axis 1").click()
    expect(grid).to_have_attribute("data-start", "[0, 1, 0, 0]")
    panel.get_by_label("Sample").select_option(index=2)
    value = notebook.evaluate("str(w.trace.samples.feeds[2]['x'][0, 1, 0, 0])").strip("'")
    expect(grid.locator("tbody td").first).to_have_attribute("title", f"[0, 1, 0, 0] = {value}")


def test_a_tensor_of_many_pieces_is_paged_and_saved_whole(notebook):
    made = "np.where(np.arange(700_000) == 612_345, np.nan, np.arange(700_000) % 7)"
    root, _ = show(notebook, f"holding({made}.astype('bfloat16'))")
    panel = open_tab(root, "Tensor")
    panel.get_by_role("button", name="w", exact=True).click()
    panel.get_by_role("button", name="[612345]").click()
    expect(panel.locator("td[aria-current]")).to_have_text("NaN")
    expect(panel).to_contain_text("it is saved as float32")
    with root.page.expect_download() as download:
        panel.get_by_role("button", name="Save as .npy").click()
    expected = np.arange(700_000, dtype="float32") % 7
    expected[612_345] = np.nan
    assert np.array_equal(np.load(download.value.path()), expected, equal_nan=True)


def test_a_tensor_is_followed_from_step_to_step(notebook):
    root, panel = show(notebook, "explorer.trace(cases.transposes(), [cases.mark_relu, 'clean'])")
    go_to(root, 1)
    node(root, "before", 2).click(position=TITLE)
    root.get_by_role("button", name="See the values of %2").click()
    title = panel.locator(".px-tensor-title")
    expect(title).to_have_text("%2 from transpose #2, after step 0")
    expect(panel.locator(".px-tensor-type")).to_have_text("3×2×4 float32")
    panel.get_by_role("button", name="Before and after").click()
    expect(panel).to_contain_text("No value differs")
    panel.get_by_role("button", name="Values", exact=True).click()
    panel.get_by_role("button", name="Choose another").click()
    panel.get_by_role("button", name="%6").click()
    expect(title).to_have_text("%6 from transpose #6, after step 1")
    go_to(root, 0)
    expect(title).to_contain_text("It is not in the graph at this step.")


def test_a_loop_variable_leads_to_what_feeds_it(notebook):
    follow_the_loop_variable(show(notebook, "looping()")[0])


def test_an_exported_page_follows_loops_and_says_that_it_has_no_tensors(lab, tmp_path):
    with lab.browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto(tensor_cases.looping().to_html(tmp_path / "trace.html").as_uri())
        root = page.locator(".px[data-step]")
        follow_the_loop_variable(root)
        expect(root.locator(".px-see-values:visible, .px-see-difference:visible")).to_have_count(0)
        expect(open_tab(root, "Tensor")).to_contain_text("use the live widget")
        expect(root.locator(".px-error:visible, .px-notice:visible")).to_have_count(0)
