// A scene as placed shapes. Names go in as text nodes, never as markup.
import { count } from "../format.js";
import { tallyClasses } from "./whole_graph_colours.js";
import { shape } from "./whole_graph_patch.js";
import { HEADER, columns } from "./whole_graph_scene.js";

export const SIGNS = { removed: "−", added: "+", changed: "~", rewired: "↪", matched: "=" };
const ARROW = 6;

/** `look` has the `colouring`, the `wiring`, the `hits`, and the `selected` op or `picked` link. */
export function drawScene(scene, moment, look) {
  const boxes = [...scene.boxes.values()].slice(1);
  const joined = [new Set(scene.edges.map(({ link }) => link.to)), new Set(scene.edges.map(({ link }) => link.from))];
  const root = scene.boxes.get(moment.root);
  return [
    boxes.filter((box) => box.isOpen).map((box) => drawFrame(box, moment, look)),
    scene.edges.map((edge) => drawEdge(edge, look)),
    boxes.map((box) => drawStubs(box, scene.boxes.get(box.item.parent).flow, look.wiring, joined)),
    boxes.filter((box) => !box.isOpen).map((box) => (box.item.loop ? drawEntry : box.item.children ? drawGroup : drawOp)(box, moment, look)),
    root.note && { x: 18, y: 12, ...text("px-line", 0, 0, root.note) },
  ].flat(2).filter(Boolean);
}

function text(kind, x, y, ...content) {
  return shape(`text.${kind}`, { x, y }, content);
}

function holder(kinds, { item, x, y }, attributes, ...children) {
  return { x, y, ...shape(`g.${kinds.filter(Boolean).join(".")}`, { "data-key": item.key, ...attributes }, children) };
}

function drawOp(box, moment, { colouring, hits, selected, near }) {
  const { item: op, width, height } = box;
  const { look } = moment.states.get(op);
  const { tag, colour, meaning } = colouring.classOf(op, moment);
  const mark = moment.marks.get(op);
  const kinds = ["px-op", op === selected && "px-chosen", near.has(op) && "px-near", moment.isGhost(op) && "px-gone"];
  return holder(
    kinds,
    box,
    { "data-op": op.id, style: colour && `--colour: ${colour}` },
    shape("title", {}, [`${look.name} #${op.id}`, op.layer, look.values[0]?.[1], meaning].filter(Boolean).join("\n")),
    hits.has(op) && halo(box),
    shape("rect.px-shell", { width, height, rx: 7 }),
    shape(`rect.px-family.px-${look.family}`, { x: 8, y: 8, width: 9, height: 9, rx: 3 }),
    text("px-name-text", 22, 16, box.title, shape("tspan.px-id", {}, ` #${op.id}`)),
    text("px-line", 22, 30, box.line),
    tag && !moment.isGhost(op) && text("px-class", width - 8, 30, tag),
    mark && badge(mark, box),
  );
}

function drawEntry(box, moment, { picked }) {
  const { item: entry, width, height } = box;
  return holder(
    ["px-entry", entry.key === picked && "px-chosen"],
    box,
    { role: "button", tabindex: 0, "aria-label": box.title },
    shape("title", {}, "Click to see what feeds each variable"),
    shape("rect.px-shell", { width, height, rx: height / 2 }),
    text("px-name-text", 14, 18, box.title),
  );
}

function drawGroup(box, moment, { colouring, hits, selected, near }) {
  const { item: group, width, height } = box;
  const ops = moment.members.get(group).filter((op) => !moment.isGhost(op));
  const classes = tallyClasses(ops, (op) => colouring.classOf(op, moment));
  const weighty = classes.filter(([{ isMinor }]) => !isMinor);
  const tagged = weighty.filter(([{ tag }]) => tag);
  const [main, number] = (colouring.worst ? tagged.at(-1) : tagged.toSorted((a, b) => b[1] - a[1])[0]) ?? [];
  const isTinted = main && (colouring.worst || weighty.every(([, other]) => other <= number));
  const found = ops.filter((op) => hits.has(op)).length;
  const mark = moment.marks.get(group);
  const isChosen = selected && moment.members.get(group).includes(selected);
  return holder(
    ["px-group", isChosen && "px-chosen", ops.some((op) => near.has(op)) && "px-near"],
    box,
    { ...opener(group, false), style: isTinted ? `--colour: ${main.colour}` : null },
    shape("title", {}, [group.title, ...classes.map(([{ meaning }, each]) => `${count(each)} ${meaning}`)].join("\n")),
    found > 0 && halo(box),
    shape("rect.px-shell.px-behind", { x: 3, y: 3, width, height, rx: 8 }),
    shape("rect.px-shell", { width, height, rx: 8 }),
    shape("path.px-chevron", { d: "M11 10l4 4l-4 4" }),
    text("px-name-text", 22, 18, box.title),
    text("px-line", 22, 33, box.line),
    main && text("px-class", width - 10, 33, colouring.worst ? main.tag : `${count(number)} ${main.tag}`),
    drawShares(classes, ops.length, width - 20),
    found > 0 && drawCount(count(found, "hit"), width),
    mark && badge(mark, box),
  );
}

function opener(group, isOpen) {
  return { role: "button", tabindex: 0, "aria-expanded": isOpen, "aria-label": group.title };
}

function drawFrame(box, moment, { selected }) {
  const { item: group, width, height } = box;
  return holder(
    ["px-frame", `px-${group.kind}-frame`, group.depth % 2 && "px-odd", group.op && group.op === selected && "px-chosen"],
    { ...box, item: {} },
    {},
    shape("rect.px-shell", { width, height, rx: 10 }),
    shape(
      "g.px-frame-title",
      { ...opener(group, true), "data-key": group.key },
      shape("rect", { width, height: HEADER, rx: 10 }),
      shape("path.px-chevron", { d: "M9 12l4 4l4 -4" }),
      text("px-name-text", 22, 18, box.title),
      box.note && text("px-class", width - 10, 18, box.note),
    ),
    moment.marks.has(group.op) && badge(moment.marks.get(group.op), box),
  );
}

function drawShares(classes, total, width) {
  let x = 10;
  return classes.map(([{ colour }, number]) => {
    const size = (width * number) / total;
    x += size;
    return shape("rect.px-share", { x: x - size, y: 40, width: size, height: 5, style: colour && `fill: ${colour}` });
  });
}

function drawCount(label, right) {
  const width = columns(label) * 6 + 10;
  return shape("g.px-found", {}, shape("rect", { x: right - width - 6, y: -9, width, height: 14, rx: 7 }), shape("text", { x: right - width / 2 - 6, y: 1.5 }, label));
}

function halo({ width, height }) {
  return shape("rect.px-halo", { x: -4, y: -4, width: width + 8, height: height + 8, rx: 11 });
}

function badge(mark, { width, height }) {
  const ring = shape("rect.px-ring", { width, height, rx: 7 });
  return shape(`g.px-step-mark.px-${mark}`, {}, ring, shape("circle.px-badge", { r: 8 }), text("px-sign", 0, 4, SIGNS[mark]));
}

/** Rings for the values that cross the frame of an item's group. They stand aside for its edges. */
function drawStubs({ item, x, y, width, height }, flow, { fed, feeding }, joined) {
  return [fed, feeding].map((items, end) => {
    if (!items.has(item)) return null;
    const [out, aside] = [2 * end - 1, joined[end].has(item) ? 13 : 0];
    const [dx, dy, atX, atY] = flow === "down" ? [0, out, width / 2 + aside, end * height] : [out, 0, end * width, height / 2 + aside];
    const d = `M0 0l${5 * dx} ${5 * dy}m${2.5 * dx - 2.5} ${2.5 * dy}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0`;
    return { x: x + atX, y: y + atY, ...shape("path.px-stub", { d, "data-of": item.key }) };
  });
}

function drawEdge({ link, flow, points }, { selected, picked }) {
  const [[firstX, firstY], [tipX, tipY]] = [points[0], points.at(-1)];
  const pair = (x, y) => `${Math.round(10 * (x - firstX)) / 10} ${Math.round(10 * (y - firstY)) / 10}`;
  const [dx, dy] = flow === "down" ? [0, Math.sign(tipY - firstY)] : [Math.sign(tipX - firstX), 0];
  const [baseX, baseY] = [tipX - ARROW * dx, tipY - ARROW * dy];
  const stops = points.map(([x, y]) => ((x - baseX) * dx + (y - baseY) * dy > 0 ? [baseX, baseY] : [x, y]));
  const curves = stops.slice(1).map(([x, y], i) => {
    const [fromX, fromY] = stops[i];
    const [midX, midY] = [(fromX + x) / 2, (fromY + y) / 2];
    return dy ? `C${pair(fromX, midY)} ${pair(x, midY)} ${pair(x, y)}` : `C${pair(midX, fromY)} ${pair(midX, y)} ${pair(x, y)}`;
  });
  const d = `M${pair(firstX, firstY)}${curves.join("")}`;
  const head = `${pair(tipX, tipY)} ${pair(baseX + 3.5 * dy, baseY + 3.5 * dx)} ${pair(baseX - 3.5 * dy, baseY - 3.5 * dx)}`;
  const values = [...link.values];
  const carries = ({ producer, users }) => producer === selected || (users.includes(selected) && isWithin(selected.item, link.to));
  const isLit = link.key === picked || (selected && values.some(carries));
  const wire = shape(
    `g.px-wire${isLit ? ".px-lit" : ""}${link.isGhost ? ".px-gone" : ""}`,
    { "data-link": link.key },
    shape("title", {}, values.slice(0, 8).map(({ label, type }) => `${label}: ${type}`).join("\n")),
    shape("path.px-reach", { d }),
    shape("path", { d }),
    shape("polygon", { points: head }),
  );
  return { x: firstX, y: firstY, ...wire };
}

function isWithin(item, other) {
  return item === other || (item.parent !== null && isWithin(item.parent, other));
}
