// @ts-check
// Finds ops by their type, attributes, names and ids.

/**
 * What is searched of an op. The weights and constants that it reads count as part of it.
 * @typedef {object} Entry
 * @property {string[]} types Full names, such as "pd_op.conv2d".
 * @property {string[]} attributes Each as "key=value".
 * @property {string[]} names Its layer's path, and the names of its variables.
 * @property {string[]} ids Such as "#12" and "%40".
 */

// A list is one word, whatever spaces it has.
const WORD = /(?:\[[^\]]*\]|\S)+/g;

/**
 * Gives a test of whether an op has every word of `query`, or null if there is no word.
 * @param {string} query
 * @param {Iterable<string>} types The full names of all the ops that there are, at any step.
 * @returns {((entry: Entry) => boolean) | null}
 */
export function parseQuery(query, types) {
  const known = new Set([...types].flatMap(spellings));
  const words = query
    .toLowerCase()
    .replace(/\s*=\s*/g, "=")
    .match(WORD);
  const tests = words?.map((word) => testOf(word, known));
  return tests ? (entry) => tests.every((test) => test(entry)) : null;
}

/**
 * @param {string} word
 * @param {Set<string>} types
 * @returns {(entry: Entry) => boolean}
 */
function testOf(word, types) {
  if (/^[#%]\d+$/.test(word)) return ({ ids }) => ids.includes(word);
  if (types.has(word)) return (entry) => entry.types.flatMap(spellings).includes(word);
  if (/^\w+=/.test(word)) {
    const [key, value] = split(word);
    return ({ attributes }) =>
      attributes.map(split).some((pair) => pair[0] === key && (!value || isSame(pair[1], value)));
  }
  // "conv2d_1" is not found in "conv2d_12".
  const escaped = word.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replace(/\*+/g, ".*");
  const part = new RegExp(escaped + (/\d$/.test(word) ? "(?!\\d)" : ""), "i");
  if (word.includes("*")) {
    const whole = new RegExp(`^${escaped}$`, "i");
    return (entry) =>
      [...entry.types.flatMap(spellings), ...entry.names].some((n) => whole.test(n));
  }
  return (entry) =>
    [...entry.types, ...entry.names].some((name) => part.test(name)) ||
    entry.attributes.some((attribute) => split(attribute).includes(word));
}

/**
 * An op's type with and without its dialect, and without the mark of working in place.
 * @param {string} name
 */
function spellings(name) {
  const full = name.toLowerCase();
  const kind = full.slice(full.lastIndexOf(".") + 1);
  return [full, kind, kind.replace(/_$/, "")];
}

/** @param {string} attribute */
function split(attribute) {
  const [key, ...rest] = attribute.toLowerCase().split("=");
  return [key, rest.join("=").replace(/[\s"']/g, "")];
}

/**
 * @param {string} value
 * @param {string} wanted
 */
function isSame(value, wanted) {
  return value === wanted || (value !== "" && Number(value) === Number(wanted));
}
