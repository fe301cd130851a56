// The selected scale: what is wrong with it, and its plots.
import { button, facts, h } from "../dom.js";
import { count, decibels, figure, percent } from "../format.js";
import { barPlot, histogram } from "../plot.js";

export function scaleView(row, plots, onClose) {
  const title = h(".px-details-title", {}, h("b", {}, row.name), button("✕", "Close", onClose));
  const note = row.note && h(row.flags.length ? "p.px-note" : "p.px-quiet", {}, row.note);
  const account = h(".px-scale-account", {}, title, note, facts(figuresOf(row)));
  if (!plots) return [account, h(".px-empty", {}, "Measuring…")];
  if (plots.withheld) return [account, h(".px-empty", {}, "Plots would give this small tensor away, so they need the live widget.")];
  return [account, valuesPlot(row, plots.histogram), plots.channels && channelPlot(row, plots.channels)];
}

export function showScale({ smallest, scale }) {
  if (scale == null) return "";
  return smallest === scale ? figure(scale, 4) : `${figure(smallest, 2)} to ${figure(scale)}`;
}

function figuresOf(row) {
  const known = (name, value, show) => value != null && value !== "" && [name, show(value)];
  return [
    known("parameter", row.parameter, String),
    known("scale", row.scale, () => showScale(row) + (row.channels > 1 ? `, ${count(row.channels, "channel")}` : "")),
    known("range used", row.range_used, percent),
    known("clipped", row.clipped, percent),
    known("SQNR", row.sqnr_db, (value) => `${decibels(value)}, simulated`),
    known("levels used", row.levels, (levels) => `${count(levels)} of ${count(2 ** row.bits)}`),
    known("at the last level", row.saturated, percent),
  ].filter(Boolean);
}

function valuesPlot(row, bars) {
  if (!bars.counts.length) return h(".px-empty", {}, "There are no values to plot.");
  const clips = row.channels === 1 && row.clipped != null;
  const legend = `┆ ${clips ? "clip range" : row.channels > 1 ? "largest scale" : "scale"}`;
  return histogram(bars, { title: "Values", legend, limit: Number(row.scale) });
}

function channelPlot(row, { group, ...series }) {
  const [scales, peaks] = [series.scales.map(Number), series.peaks.map(Number)];
  const place = (i) => (group > 1 ? `channels from ${i * group}, at most` : `channel ${i}`);
  const peak = (i) => (peaks.length ? `, largest value ${figure(peaks[i])}` : "");
  return barPlot(peaks.length ? peaks : scales, {
    title: "Channels",
    legend: peaks.length ? "▮ largest value  ━ scale" : "━ scale",
    limits: scales,
    group,
    describe: (i) => `${place(i)}: scale ${figure(scales[i])}${peak(i)}`,
  });
}
