// Numbers and verdicts as the reader sees them.
import { h } from "./dom.js";

/** Each verdict's sign and meaning, from best to worst. */
export const VERDICTS = {
  exact: { sign: "✓", meaning: "The values are identical before and after." },
  close: { sign: "≈", meaning: "Reordered float arithmetic explains the difference." },
  lossy: { sign: "∆", meaning: "Rounding explains it. A large loss is listed in the findings." },
  unchecked: { sign: "?", meaning: "The step was not shown to be right." },
  wrong: { sign: "✕", meaning: "The step failed, broke the graph or changed its values." },
};

const COUNTS = new Intl.NumberFormat("en-US");

export function count(number, noun) {
  const text = COUNTS.format(number);
  return noun ? `${text} ${noun}${number === 1 ? "" : "s"}` : text;
}

/** Takes a number, or "Infinity", "-Infinity" or "NaN", which JSON has only as strings. */
export function figure(value, digits = 3) {
  const number = Number(value);
  if (!Number.isFinite(number)) return String(number).replace("Infinity", "∞");
  const size = Math.abs(number);
  if (size && (size < 1e-3 || size >= 1e6)) return number.toExponential(digits - 1);
  return String(Number(number.toPrecision(digits)));
}

export function nearMisses(number) {
  return `${count(number)} near miss${number === 1 ? "" : "es"}`;
}

export function decibels(value) {
  return `${Number.isFinite(value) ? value.toFixed(1).replace(/^-0\.0$/, "0.0") : figure(value)} dB`;
}

export function percent(share) {
  return `${figure(share * 100)}%`;
}

/** Rounds down, so that 100.0% means every row. Python's text does the same. */
export function agreement(share) {
  return `${(Math.floor(share * 1000 + 1e-9) / 10).toFixed(1)}%`;
}

export function verdictBadge(name, text = name) {
  if (!name) return h("span.px-verdict.px-pending", {}, "… checking");
  const { sign, meaning } = VERDICTS[name];
  return h(`span.px-verdict.px-${name}`, { title: meaning }, `${sign} ${text}`);
}

export function tally(verdicts) {
  const counts = Object.fromEntries(Object.keys(VERDICTS).map((name) => [name, 0]));
  for (const verdict of verdicts) counts[verdict.name] += 1;
  return counts;
}

/** A layer's path is told apart by its end. */
export function shortLayer(path) {
  const parts = path.split("/");
  return parts.length > 2 ? `…/${parts.slice(-2).join("/")}` : path;
}

export function shortPassName(name) {
  return name.replace(/_pass$/, "");
}
