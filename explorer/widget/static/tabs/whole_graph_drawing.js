// A scene as SVG elements. Names go in as text nodes, never as markup.
import { svg } from "../dom.js";
import { count } from "../format.js";
import { tallyClasses } from "./whole_graph_colours.js";
import { HEADER, columns } from "./whole_graph_scene.js";

export const SIGNS = { removed: "−", added: "+", changed: "~", rewired: "↪", matched: "=" };
const ARROW = 6;

/** `look` has the `colouring`, the `wiring`, the `hits`, and the `selected` op or `picked` link. */
export function drawScene(scene, moment, look) {
  const boxes = [...scene.boxes.values()].slice(1);
  const root = scene.boxes.get(moment.root);
  return [
    boxes.filter((box) => box.isOpen).map((box) => drawFrame(box, moment, look)),
    scene.edges.map((edge) => drawEdge(edge, look)),
    boxes.map((box) => drawStubs(box, scene.boxes.get(box.item.parent).flow, look.wiring)),
    boxes.filter((box) => !box.isOpen).map((box) => (box.item.children ? drawGroup : drawOp)(box, moment, look)),
    root.note && text("px-line", 18, 12, root.note),
  ];
}

function text(kind, x, y, ...content) {
  return svg(`text.${kind}`, { x, y }, content);
}

function holder(kinds, { item, x, y }, attributes, ...children) {
  const place = { transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})`, "data-key": item.key };
  return svg(`g.${kinds.filter(Boolean).join(".")}`, { ...place, ...attributes }, children);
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
    svg("title", {}, [`${look.name} #${op.id}`, op.layer, look.values[0]?.[1], meaning].filter(Boolean).join("\n")),
    hits.has(op) && halo(box),
    svg("rect.px-shell", { width, height, rx: 7 }),
    svg(`rect.px-family.px-${look.family}`, { x: 8, y: 8, width: 9, height: 9, rx: 3 }),
    text("px-name-text", 22, 16, box.title, svg("tspan.px-id", {}, ` #${op.id}`)),
    text("px-line", 22, 30, box.line),
    tag && !moment.isGhost(op) && text("px-class", width - 8, 30, tag),
    mark && badge(mark, box),
  );
}

function drawGroup(box, moment, { colouring, hits, selected, near }) {
  const { item: group, width, height } = box;
  const ops = moment.members.get(group).filter((op) => !moment.isGhost(op));
  const classes = tallyClasses(ops, (op) => colouring.classOf(op, moment));
  const tagged = classes.filter(([{ tag }]) => tag);
  const [main, number] = (colouring.worst ? tagged.at(-1) : tagged.toSorted((a, b) => b[1] - a[1])[0]) ?? [];
  const found = ops.filter((op) => hits.has(op)).length;
  const mark = moment.marks.get(group);
  const isChosen = selected && moment.members.get(group).includes(selected);
  return holder(
    ["px-group", isChosen && "px-chosen", ops.some((op) => near.has(op)) && "px-near"],
    box,
    { ...opener(group, false), style: main && (colouring.worst || 2 * number >= ops.length) ? `--colour: ${main.colour}` : null },
    svg("title", {}, [group.title, ...classes.map(([{ meaning }, each]) => `${count(each)} ${meaning}`)].join("\n")),
    found > 0 && halo(box),
    svg("rect.px-shell.px-behind", { x: 3, y: 3, width, height, rx: 8 }),
    svg("rect.px-shell", { width, height, rx: 8 }),
    svg("path.px-chevron", { d: "M11 10l4 4l-4 4" }),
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
    svg("rect.px-shell", { width, height, rx: 10 }),
    svg(
      "g.px-frame-title",
      { ...opener(group, true), "data-key": group.key },
      svg("rect", { width, height: HEADER, rx: 10 }),
      svg("path.px-chevron", { d: "M9 12l4 4l4 -4" }),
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
    return svg("rect.px-share", { x: x - size, y: 40, width: size, height: 5, style: colour && `fill: ${colour}` });
  });
}

function drawCount(label, right) {
  const width = columns(label) * 6 + 10;
  return svg("g.px-found", {}, svg("rect", { x: right - width - 6, y: -9, width, height: 14, rx: 7 }), svg("text", { x: right - width / 2 - 6, y: 1.5 }, label));
}

function halo({ width, height }) {
  return svg("rect.px-halo", { x: -4, y: -4, width: width + 8, height: height + 8, rx: 11 });
}

function badge(mark, { width, height }) {
  const ring = svg("rect.px-ring", { width, height, rx: 7 });
  return svg(`g.px-step-mark.px-${mark}`, {}, ring, svg("circle.px-badge", { r: 8 }), text("px-sign", 0, 4, SIGNS[mark]));
}

/** Short wires for the values that come from outside an item's group, or leave it. */
function drawStubs({ item, x, y, width, height }, flow, { fed, feeding }) {
  const ends = flow === "down" ? [[x + width / 2, y, 0, -1], [x + width / 2, y + height, 0, 1]] : [[x, y + height / 2, -1, 0], [x + width, y + height / 2, 1, 0]];
  return ends
    .filter((_, i) => [fed, feeding][i].has(item))
    .map(([atX, atY, dx, dy]) => svg("path.px-stub", { d: `M${atX} ${atY}l${5 * dx} ${5 * dy}m${2.5 * dx - 2.5} ${2.5 * dy}a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0 -5 0` }));
}

function drawEdge({ link, flow, points }, { selected, picked }) {
  const pair = (x, y) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const [[firstX, firstY], [tipX, tipY]] = [points[0], points.at(-1)];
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
  return svg(
    `g.px-wire${isLit ? ".px-lit" : ""}${link.isGhost ? ".px-gone" : ""}`,
    { "data-link": link.key },
    svg("title", {}, values.slice(0, 8).map(({ label, type }) => `${label}: ${type}`).join("\n")),
    svg("path.px-reach", { d }),
    svg("path", { d }),
    svg("polygon", { points: head }),
  );
}

function isWithin(item, other) {
  return item === other || (item.parent !== null && isWithin(item.parent, other));
}
