// Sizes and places what is on show: each open group is laid out alone, and is a box to its parent.
import { count } from "../format.js";
import { layOut } from "./whole_graph_layout.js";
import { weightOf } from "./whole_graph_model.js";

// In pixels. The fonts are monospaced.
export const HEADER = 28;
export const TITLE_CHAR = 7.3;
export const LINE_CHAR = 6.1;
const PADDING = 16;
const MARGIN = 18;
const OP_HEIGHT = 38;
const GROUP_HEIGHT = 52;
// Room for a tag, whatever the colouring, so that changing it moves nothing.
const TAG_ROOM = 44;
const MAX_ROWS_ACROSS = 9;
const SPACING = { down: { rowGap: 24, gap: 16 }, across: { rowGap: 30, gap: 14 } };

export function columns(text) {
  return text.length + (text.match(/[\u1100-\u115f\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60]/g)?.length ?? 0);
}

function shortened(text, length) {
  return text.length > length ? `${text.slice(0, length / 2 - 1)}…${text.slice(-length / 2)}` : text;
}

/**
 * Gives { width, height, boxes, edges }, with `boxes` by item, a group before its children.
 * `flows` remembers each group's direction, so that no step turns it. `room` is the view's size.
 */
export function createScene(moment, { links }, isOpen, flows, room) {
  const measureClosed = (item) => (item.loop ? measureEntry : item.children ? measureGroup : measureOp)(item, moment);
  function measure(item, outerFlow) {
    if (!item.children || (item.parent && !isOpen(item))) return measureClosed(item);
    const items = item.children.filter((child) => moment.members.has(child));
    const index = new Map(items.map((child, i) => [child, i]));
    const own = [...(links.get(item)?.values() ?? [])];
    const pairs = own.map(({ from, to }) => ({ from: index.get(from), to: index.get(to) }));
    if (!flows.has(item)) flows.set(item, item.parent ? chooseFlow(items, pairs, outerFlow) : chooseRootFlow(items.map(measureClosed), pairs, room));
    const flow = flows.get(item);
    const turn = (a, b) => (flow === "down" ? [b, a] : [a, b]);
    const inner = items.map((child) => measure(child, flow));
    const sizes = inner.map((box) => turn(box.width, box.height)).map(([along, across]) => ({ along, across }));
    const layout = layOut(sizes, pairs, SPACING[flow]);
    const [width, height] = turn(layout.along, layout.across);
    const leftOut = layout.routes.filter((points) => !points).length;
    const title = titleOf(item);
    const note = leftOut ? `${count(leftOut, "long edge")} not drawn` : "";
    const least = columns(title) * TITLE_CHAR + note.length * LINE_CHAR + 48;
    const [side, top] = item.parent ? [PADDING, HEADER + 8] : [MARGIN, MARGIN];
    const box = { item, title, note, flow, isOpen: true, width: Math.max(width + 2 * side, least), height: height + top + side };
    const place = (point) => turn(...point).map((value, axis) => value + (axis ? top : (box.width - width) / 2));
    box.inner = inner.map((child, i) => [child, place(layout.middles[i])]);
    box.routes = own.map((link, i) => [link, layout.routes[i]?.map(place)]).filter(([, points]) => points);
    return box;
  }

  const whole = measure(moment.root, "down");
  const scene = { width: whole.width, height: whole.height, boxes: new Map(), edges: [] };
  flatten(whole, 0, 0, scene);
  return scene;
}

/** Short groups run across a parent that runs down, which fills a wide window. */
function chooseFlow(items, pairs, outerFlow) {
  if (outerFlow === "across") return "down";
  const { along, across } = layOut(items.map(() => ({ along: 1, across: 1 })), pairs, { rowGap: 0, gap: 0 });
  return along <= MAX_ROWS_ACROSS || across > along ? "across" : "down";
}

/** The model runs across too, unless that makes it smaller than running down would. */
function chooseRootFlow(boxes, pairs, { width, height }) {
  const across = layOut(boxes.map((box) => ({ along: box.width, across: box.height })), pairs, SPACING.across);
  const down = layOut(boxes.map((box) => ({ along: box.height, across: box.width })), pairs, SPACING.down);
  const scale = (wide, high) => Math.min(1, width / wide, height / high);
  return scale(across.along, across.across) < scale(down.across, down.along) ? "down" : chooseFlow(boxes, pairs, "down");
}

function flatten(box, x, y, scene) {
  scene.boxes.set(box.item, Object.assign(box, { x, y }));
  for (const [link, points] of box.routes ?? []) {
    scene.edges.push({ link, flow: box.flow, points: points.map(([dx, dy]) => [x + dx, y + dy]) });
  }
  for (const [child, [dx, dy]] of box.inner ?? []) flatten(child, x + dx - child.width / 2, y + dy - child.height / 2, scene);
}

function titleOf(group) {
  return group.op ? `${group.title} #${group.op.id}` : shortened(group.title, 44);
}

function measureOp(op, moment) {
  const { look } = moment.states.get(op);
  const weight = weightOf(op, moment);
  const layer = op.layer.split("/").at(-1);
  const ownLayer = op.parent.title.split("/").at(-1) === layer ? "" : layer;
  const title = shortened(look.kind, 28);
  const line = shortened(look.source || ownLayer || weight?.label || look.values[0]?.[1] || "", 24);
  const width = Math.max(columns(title) * TITLE_CHAR + ` #${op.id}`.length * LINE_CHAR, columns(line) * LINE_CHAR + TAG_ROOM);
  return { item: op, title, line, width: Math.ceil(width) + 32, height: OP_HEIGHT };
}

function measureEntry(entry, moment) {
  const title = count(moment.variables.get(entry).length, "loop variable");
  return { item: entry, title, width: Math.ceil(title.length * TITLE_CHAR) + 28, height: HEADER };
}

function measureGroup(group, moment) {
  const ops = moment.members.get(group).filter((op) => !moment.isGhost(op));
  const title = titleOf(group);
  const gist = group.kind === "part" ? gistOf(ops, moment) : "";
  const line = count(ops.length, "op") + (gist && ` · ${shortened(gist, 22)}`);
  const width = Math.max(columns(title) * TITLE_CHAR, (columns(gist) ? columns(line) : 9) * LINE_CHAR + TAG_ROOM + 14);
  return { item: group, title, line, width: Math.ceil(width / 10) * 10 + 36, height: GROUP_HEIGHT };
}

/** A part's commonest sort of work. */
function gistOf(ops, moment) {
  const looks = ops.map((op) => moment.states.get(op).look);
  const linear = looks.filter(({ family }) => family === "linear");
  const counts = new Map();
  for (const { kind } of linear.length ? linear : looks) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  const [kind, number] = [...counts].sort((a, b) => b[1] - a[1])[0] ?? [];
  return kind ? `${count(number)} ${kind}` : "";
}
