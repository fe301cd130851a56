// @ts-check
// Where two tensors differ: by channel, as a heat map, and the worst elements.
/** @import { App, Json } from "../types.js" */
import { fill, h, link } from "../dom.js";
import { count, decibels, figure } from "../format.js";
import { createRunner } from "../jobs.js";
import { barPlot } from "../plot.js";
import { heatMap } from "./tensor_heat_map.js";
import { withAxis } from "./tensor_paging.js";
import { axisChoice, keepingFocus } from "./tensor_parts.js";
import { indexText, shapeText, sizeOf } from "./tensor_words.js";

/**
 * @param {App} app
 * @param {(side: string, index: number[] | null) => unknown} openSide shows one side's elements
 */
export function createDifference(app, openSide) {
  const runner = createRunner(app, { cancellable: false });
  const content = h("div");
  const element = h(".px-tensor-difference", {}, runner.element, content);
  /** @type {Json} */
  let asked = {};

  /** @param {Json} changes to the parameters of `difference` in tensor_difference.py */
  async function ask(changes) {
    asked = { ...asked, ...changes };
    element.setAttribute("aria-busy", "true");
    const found = await runner.run("tensor_difference", asked);
    if (!found) return;
    keepingFocus(content, () => fill(content, describe(found)));
    element.removeAttribute("aria-busy");
  }

  /** @param {Json} found */
  function describe(found) {
    const { canPair, differing, mismatch, shape } = found;
    if (!canPair || !differing) {
      const why = canPair ? "Every element is equal." : "So the elements cannot be paired.";
      const sides = ["before", "after"].map((side) => link(side, () => openSide(side, null)));
      const lead = mismatch && `Its reader now gets ${mismatch}. `;
      return h(".px-empty", {}, lead, `${why} See the tensor `, sides[0], " or ", sides[1], ".");
    }
    const columns = [shape.length > 0 && [channels(found), map(found)], worst(found)];
    return [figures(found), h(".px-tensor-columns", {}, columns)];
  }

  /** @param {Json} found */
  function channels({ shape, axis, channels: { group, worst: bars, weakest } }) {
    /** @type {number[]} */
    const gaps = bars.map((/** @type {Json} */ bar) => Number(bar.max_abs));
    /** @param {Json} channel */
    const pick = ({ index }) => ask({ channel: index === asked.channel ? null : index });
    const plot = barPlot(gaps, {
      title: "By channel",
      legend:
        group > 1 ? `largest difference, ${count(group)} channels to a bar` : "largest difference",
      group,
      describe: (at) => `channel ${bars[at].index}: ${channelText(bars[at])}`,
      onPick: (at) => pick(bars[at]),
      picked: asked.channel === null ? -1 : Math.floor(asked.channel / group),
      size: [340, 150],
    });
    /** @type {(lead: string, channel: Json, text: string) => HTMLElement} */
    const line = (lead, channel, text) =>
      h(
        "div",
        {},
        `${lead}: ${text}, in `,
        link(`channel ${channel.index}`, () => pick(channel)),
      );
    const top = bars[gaps.indexOf(Math.max(...gaps))];
    /** @param {number} chosen */
    const choose = (chosen) => ask({ axis: chosen, channel: null, axes: null });
    return h(
      "div",
      {},
      plot,
      h(
        ".px-tensor-channels",
        {},
        line("Largest difference", top, figure(top.max_abs)),
        weakest && line("Lowest SQNR", weakest, decibels(weakest.sqnr_db)),
      ),
      shape.length > 1 && axisChoice("Channels are on", shape, axis, choose),
    );
  }

  /** @param {Json} found */
  function map({ shape, map: shown }) {
    const { axes } = shown;
    const choices = ["Down", "Across"].map((label, slot) =>
      axisChoice(label, shape, axes[slot], (axis) => ask({ axes: withAxis(axes, slot, axis) })),
    );
    /** @param {number[]} first */
    async function openCell(first) {
      const cell = { first, spans: shown.spans.slice(2 - axes.length) };
      const found = await runner.run("tensor_difference", { ...asked, cell });
      if (found?.worst.length) openSide("gap", found.worst[0].index);
    }
    return h(
      "div",
      {},
      heading("Heat map"),
      heatMap(shown, shape, openCell),
      axes.length === 2 && h(".px-tensor-axes", {}, choices),
    );
  }

  /** @param {Json} found */
  function worst({ worst: elements, named }) {
    /** @param {Json} each */
    const row = ({ index, before, after, gap }) => {
      const place = link(indexText(index), () => openSide("after", index));
      return h(
        "tr",
        {},
        [place, before, after, figure(gap)].map((cell) => h("td", {}, cell)),
      );
    };
    const titles = ["Index", "Before", "After", "Off by"].map((title) => h("th", {}, title));
    /** @param {Json[]} rows */
    const table = (rows) =>
      h("table", {}, h("thead", {}, h("tr", {}, titles)), h("tbody", {}, rows.map(row)));
    return h(
      ".px-tensor-worst",
      {},
      named && [h(".px-label", {}, "The element that the verdict names"), table([named])],
      heading("Worst elements"),
      elements.length
        ? table(elements)
        : h("p.px-quiet", {}, "No element of this channel differs."),
    );
  }

  /** @param {string} title */
  function heading(title) {
    const { channel } = asked;
    const all = link("Show all", () => ask({ channel: null }));
    const scope = channel === null ? "all channels" : [`channel ${channel} only. `, all];
    return h(".px-plot-title", {}, h(".px-label", {}, title), h(".px-quiet", {}, scope));
  }

  /** @param {{ step: number, pair: number, axis: number | null }} subject */
  function show(subject) {
    fill(content);
    return ask({ ...subject, channel: null, axes: null });
  }
  return { element, show, cancel: runner.cancel };
}

/** @param {Json} channel */
function channelText({ max_abs: gap, sqnr_db: sqnr }) {
  return gap ? `off by up to ${figure(gap)}, SQNR ${decibels(sqnr)}` : "equal";
}

/** @param {Json} found */
function figures({ shape, part, differing, maxAbs, peak, error, sqnrDb, mismatch }) {
  const size = sizeOf(shape);
  /** @type {(value: string, rest: string, lead?: string) => HTMLElement} */
  const stat = (value, rest, lead = "") => h("span.px-stat", {}, lead, h("b", {}, value), rest);
  return h(
    ".px-tensor-bar.px-tensor-figures",
    {},
    h("code.px-tensor-type", {}, shapeText(shape), part !== null && `, tensor ${part} of the list`),
    stat(
      count(differing),
      ` of ${count(size, "element")} ${differing === 1 ? "differs" : "differ"}`,
    ),
    stat(figure(maxAbs), `, where the largest is ${figure(peak)}`, "off by up to "),
    stat(figure(error, 2), "", "error "),
    stat(decibels(sqnrDb), "", "SQNR "),
    mismatch && stat(mismatch, ""),
  );
}
