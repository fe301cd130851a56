// @ts-check
// The panel for an edge or for a loop's variables: where each value comes from, and where it goes.
import { opLinks } from "../details.js";
import { button, h } from "../dom.js";
import { count } from "../format.js";
import { labelOf } from "./whole_graph_model.js";

/** @import { Json } from "../types.js" */

const MAX_EDGE_VALUES = 12;

/**
 * `picked` is an edge with its `values`, or the box of a `loop`'s variables.
 * @param {Json} picked
 * @param {Json} moment
 * @param {{ select: (op: Json) => void, close: () => void }} actions
 */
export function describeValues(picked, moment, { select, close }) {
  /** @type {Json[]} */
  const values = picked.loop ? moment.variables.get(picked) : [...picked.values];
  const listed = picked.loop ? values : values.slice(0, MAX_EDGE_VALUES);

  /** @type {(title: string, ops: Json[]) => unknown} */
  const section = (title, ops) => {
    const labelled = [...new Set(ops)].map((op) => ({ op, label: labelOf(op, moment) }));
    return (
      ops.length > 0 && [h(".px-label", {}, title), opLinks(labelled, labelled.length, select)]
    );
  };

  /** @type {(source: Json, value: Json) => unknown} */
  const describeSource = ({ role, value: source }, value) =>
    source.entry
      ? [
          h(".px-label", {}, role),
          source === value ? "It stays as it is." : `The loop variable ${source.label}.`,
        ]
      : section(role, [source.producer]);

  /** @param {Json} value */
  const describe = (value) => [
    h(".px-edge-value", {}, h("code", {}, h("b", {}, value.label), ` ${value.type}`)),
    !value.entry && section("Producer", [value.producer]),
    value.sources.map((/** @type {Json} */ source) => describeSource(source, value)),
    section(value.users.length > 1 ? "Users" : "User", value.users),
    section(
      "Read in the loop by",
      value.becomes.flatMap((/** @type {Json} */ { users }) => users),
    ),
  ];

  const edge = values.length > 1 ? `An edge of ${count(values.length)} values` : "Edge";
  const title = picked.loop ? `Variables of ${labelOf(picked.loop, moment)}` : edge;
  return [
    h(".px-details-title", {}, h("b", {}, title), button("✕", "Close", close)),
    listed.map(describe),
    values.length > listed.length &&
      h("p.px-quiet", {}, "Open the groups at its ends to see the rest."),
  ];
}
