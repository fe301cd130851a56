// @ts-check
// One tensor: its figures, its histogram, its elements, and a way to save it.
/** @import { App, Json } from "../types.js" */
import { facts, fill, h, link } from "../dom.js";
import { count, figure, percent } from "../format.js";
import { createRunner } from "../jobs.js";
import { histogram } from "../plot.js";
import { createGrid } from "./tensor_grid.js";
import { choice, keepingFocus } from "./tensor_parts.js";
import { createSaver } from "./tensor_saving.js";
import { caveatsOf, indexText, sampleText, shapeText, sizeOf } from "./tensor_words.js";

/**
 * `label` names the file, and `index` is an element to open at. tensor_sources.py says what a
 * `source` is.
 * @typedef {{ source: Json, label: string, channelAxis?: number | null,
 *   index?: number[] | null, notes?: string[] }} Subject
 */

/** @param {App} app */
export function createValues(app) {
  const [runner, saver] = [createRunner(app, { cancellable: false }), createSaver(app)];
  const grid = createGrid(app);
  const [bar, account, absence] = [h(".px-tensor-bar"), h(".px-tensor-account"), h(".px-empty")];
  const body = h(".px-tensor-body", {}, account, grid.element);
  const element = h(".px-tensor-values", {}, runner.element, bar, absence, body);

  /** @param {Subject} subject */
  async function show(subject) {
    element.setAttribute("aria-busy", "true");
    const summary = await runner.run("tensor_summary", { source: subject.source });
    if (!summary) return;
    const isEmpty = summary.shape?.includes(0);
    const reason = summary.absence ?? (isEmpty ? "It has no elements." : null);
    keepingFocus(bar, () => fill(bar, choices(subject, summary), saving(subject, summary)));
    fill(absence, reason);
    body.hidden = reason !== null;
    if (!body.hidden) {
      fill(account, facts(figuresOf(summary, grid.reveal)), valuesPlot(summary));
      const notes = [...(subject.notes ?? []), ...caveatsOf(summary)];
      account.append(...notes.map((text) => h("p.px-quiet", {}, text)));
      await grid.show(subject.source, summary, subject);
    }
    if (!runner.isRunning()) element.removeAttribute("aria-busy");
  }

  /**
   * @param {Subject} subject
   * @param {Json} summary
   */
  function choices(subject, { shape, dtype, samples, sample, parts, part }) {
    /** @param {Json} change */
    const choose = (change) => {
      // The caller's source changes too, so that the choice lasts from step to step.
      Object.assign(subject.source, change);
      show({ ...subject, index: null });
    };
    const names = Array.from({ length: parts ?? 0 }, (_, at) => `Tensor ${at} of the list`);
    return [
      shape && h("code.px-tensor-type", {}, `${shapeText(shape)} ${dtype}`),
      samples?.length > 1 &&
        choice("Sample", samples.map(sampleText), sample, (at) => choose({ sample: at })),
      samples?.length === 1 && samples[0].iteration !== null && sampleText(samples[0]),
      parts > 0 && choice("Tensor of the list", names, part, (at) => choose({ part: at })),
    ];
  }

  /**
   * @param {Subject} subject
   * @param {Json} summary
   */
  function saving({ source, label }, { shape, dtype, savedAs, samples, sample }) {
    if (!shape) return null;
    const name =
      samples?.length > 1 ? `${label} ${sampleText(samples[sample]).toLowerCase()}` : label;
    const onclick = () => saver.save({ ...source }, name, sizeOf(shape));
    return h(
      ".px-tensor-save",
      {},
      saver.element,
      savedAs !== dtype &&
        h("span.px-quiet", {}, `numpy has no ${dtype}: it is saved as ${savedAs}.`),
      h("button.px-button", { type: "button", onclick }, "Save as .npy"),
    );
  }

  /** Another tensor must not be read under the last one's figures. */
  function forget() {
    runner.cancel();
    grid.forget();
    body.hidden = true;
    for (const part of [bar, absence]) fill(part);
  }
  return { element, show, forget };
}

/**
 * @param {Json} summary
 * @param {(index: number[]) => unknown} reveal
 */
function figuresOf({ shape, statistics, spread }, reveal) {
  const size = sizeOf(shape);
  if (!statistics) return [["elements", count(size)]];
  const { min, max, mean, std, zeros, not_finite: notFinite } = statistics;
  /** @type {(name: string, text: string, landmark: string, lead?: string) => unknown} */
  const located = (name, text, landmark, lead = " at ") => {
    const index = spread.landmarks[landmark];
    return index && [name, [text, size > 1 && [lead, link(indexText(index), () => reveal(index))]]];
  };
  return [
    ["elements", count(size)],
    located("least", figure(min, 5), "min"),
    located("largest", figure(max, 5), "max"),
    notFinite < size && ["mean", `${figure(mean)} ± ${figure(std)}`],
    notFinite < size && ["zeros", percent((zeros * (size - notFinite)) / size)],
    located("NaN", count(spread.nans), "nan", ", first at "),
    located("infinite", count(notFinite - spread.nans), "infinity", ", first at "),
  ].filter(Boolean);
}

/** @param {Json} summary */
function valuesPlot({ dtype, statistics, spread }) {
  if (!statistics) return h("p.px-quiet", {}, "Complex numbers have no histogram.");
  if (!spread.counts.length) return h("p.px-quiet", {}, "No element is finite.");
  const finite = statistics.not_finite ? "finite " : "";
  if (statistics.min === statistics.max)
    return h("p.px-quiet", {}, `All ${finite}elements are equal.`);
  const isWhole = /int|bool/.test(dtype);
  const legend = `${finite}elements, on a log scale`;
  return histogram(spread, {
    title: "Histogram",
    legend,
    isWhole,
    fromZero: false,
    size: [340, 140],
  });
}
