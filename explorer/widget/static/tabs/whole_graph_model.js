// The model at any step, worked out from one index of its whole history.
import { parseQuery } from "./whole_graph_search.js";

// A step that removes more than this is a rebuild, whose remains would hide the graph.
const MAX_GHOSTS = 40;
const MARKS = ["matched", "rewired", "removed", "changed", "added"];

/**
 * Items are ops, groups, and the `entry` of a loop, which stands for its variables.
 * Each has a `key` that lasts, a `parent` and a `depth`.
 */
export function createModel({ root: tree, looks, matched }) {
  const ops = new Map();
  const groups = [];
  for (const look of looks) look.kind = look.name.split(".").at(-1);

  function addOp({ id, layer, folds, versions }, parent) {
    const states = versions.map(([position, how, look, operands, defines]) => ({ position, how, look: looks[look], operands, reads: [...new Set(operands)], defines }));
    const op = { key: `op${id}`, id, layer, folds, states, parent, depth: parent.depth + 1 };
    op.item = op;
    ops.set(id, op);
    return op;
  }
  function addGroup({ kind, title, op, children }, parent) {
    const group = { key: `group${groups.length}`, kind, title, parent, depth: parent ? parent.depth + 1 : 0 };
    groups.push(group);
    if (op) group.op = Object.assign(addOp(op, parent), { item: group });
    group.children = children.map((child) => (child.children ? addGroup : addOp)(child, group));
    if (group.op?.states.some(({ look }) => look.values.length > look.results)) {
      group.entry = { key: `entry${op.id}`, loop: group.op, parent: group, depth: group.depth + 1 };
      group.children.unshift(group.entry);
    }
    return group;
  }
  const root = addGroup(tree, null);
  const model = { root, ops, groups, types: new Set(looks.map(({ name }) => name)) };
  return { ...model, at: (position, isBefore) => createMoment(model, position, isBefore, matched[isBefore ? position : position - 1] ?? []) };
}

/** The groups around `item`, the innermost first, without the root. */
export function ancestors(item) {
  return item.parent?.parent ? [item.parent, ...ancestors(item.parent)] : [];
}

export function labelOf(op, moment) {
  return `${moment.states.get(op).look.kind} #${op.id}`;
}

/** The step and side nearest to the given ones at which `op` is in the graph. */
export function nearestSight({ states }, { step, side }) {
  const [first, last] = [states[0], states.at(-1)];
  if (step < first.position) return { step: first.position - 1, side: "after" };
  if (last.how === "removed" && step >= last.position - 1) return { step: last.position - 1, side: "before" };
  return { step, side };
}

/** The layer of `op`, or else the name of a weight that it reads, or its result's name or type. */
export function whereIs(op, moment) {
  return op.layer || weightOf(op, moment)?.label || moment.states.get(op).look.values[0]?.find(Boolean) || "";
}

export function weightOf(op, { states, values }) {
  return states.get(op).reads.map((id) => values.get(id)).find((value) => value?.producer.folds && !value.label.startsWith("%"));
}

/** The ops that feed `op`, also through a loop's variables, and those that read it. */
export function neighbours(op, { states, values }) {
  const { reads = [], defines = [] } = states.get(op) ?? {};
  const fed = reads.map((id) => values.get(id)).flatMap((value) => (value?.entry ? value.sources.map((source) => source.value) : value));
  return new Set([...fed.map((value) => value?.producer), ...defines.flatMap((id) => values.get(id).users)]);
}

/**
 * The ops that the last step removed linger as ghosts, so that the step can be seen.
 * A moment that `isBefore` a step has the marks of that step instead.
 */
function createMoment(model, position, isBefore, matched) {
  const states = new Map();
  const ghosts = new Map();
  for (const op of model.ops.values()) {
    const state = op.states.findLast((each) => each.position <= position);
    if (state && state.how !== "removed") states.set(op, state);
    else if (state?.position === position && !isBefore) ghosts.set(op, state);
  }
  if (ghosts.size <= MAX_GHOSTS) ghosts.forEach((state, op) => states.set(op, state));
  const moment = { ...model, position, isBefore, states, values: connect(states, position) };
  moment.variables = crossBlocks(moment);
  moment.isGhost = (op) => ghosts.has(op);
  moment.isFolded = (op) => op.folds && states.get(op).defines.some((id) => moment.values.get(id).users.length);
  /** The ops that stand for `op` in the drawing: itself, or the users that it is folded into. */
  moment.hosts = (op) => (moment.isFolded(op) ? states.get(op).defines.flatMap((id) => moment.values.get(id).users) : [op]);
  moment.members = gather(moment);
  moment.marks = mark(moment, matched);
  return moment;
}

function connect(states, position) {
  const values = new Map();
  for (const [op, { defines, look, how }] of states) {
    defines.forEach((id, i) => {
      if (how === "removed" && values.has(id)) return;
      const [name, type] = look.values[i];
      values.set(id, { label: name || `%${id}`, type, producer: op, users: [], sources: [], becomes: [] });
    });
  }
  for (const [op, state] of states) {
    for (const id of state.reads) values.get(id)?.users.push(op);
    if (state.position !== position) continue;
    const before = op.states[op.states.indexOf(state) - 1];
    for (const id of before?.reads ?? []) {
      const value = values.get(id);
      if (value && !state.reads.includes(id) && states.get(value.producer).how === "removed") value.users.push(op);
    }
  }
  return values;
}

/**
 * Gives each value that comes through a block its `sources`, and each value that starts or renews
 * a loop variable what it `becomes`. Returns the variables of each loop, by its entry.
 */
function crossBlocks({ states, values }) {
  const variables = new Map();
  // A loop's operands and its yield's start with the condition, so they are paired from the end.
  const feed = (ids, operands, role) =>
    ids.forEach((id, i) => {
      const [value, source] = [values.get(id), values.get(operands[operands.length - ids.length + i])];
      if (!source) return;
      value.sources.push({ role, value: source });
      if (value.entry && source !== value) source.becomes.push(value);
    });
  for (const [op, { look, defines, operands, how }] of states) {
    if (!op.item.entry || how === "removed") continue;
    const ids = defines.slice(look.results);
    variables.set(op.item.entry, ids.map((id) => Object.assign(values.get(id), { entry: op.item.entry })));
    feed(ids, operands, "First value");
  }
  for (const [op, { look, operands, how }] of states) {
    if (look.kind !== "yield" || how === "removed") continue;
    const around = ancestors(op);
    const [body, owner] = [around.find((group) => group.kind === "branch" || group.op), around.find((group) => group.op)?.op];
    if (!states.has(owner)) continue;
    const { defines, look: { results } } = states.get(owner);
    feed(defines.slice(results), operands, "Next value, which the body yields");
    feed(defines.slice(0, results), operands, body.op ? "Yielded by the body" : `Yielded by the ${body.title} branch`);
  }
  return variables;
}

/** For each item that is drawn, its ops. */
function gather(moment) {
  const members = new Map();
  const visit = (item) => {
    const own = item.children ? item.op : item;
    const ops = own && moment.states.has(own) && !moment.isFolded(own) ? [own] : [];
    const all = item.children ? ops.concat(item.children.flatMap(visit)) : ops;
    if (all.length || moment.variables.get(item)?.length) members.set(item, all);
    return all;
  };
  visit(moment.root);
  return members;
}

/** What the step does to each op, and to something within each group. */
function mark(moment, matched) {
  const marks = new Map();
  const raise = (item, how) => MARKS.indexOf(how) > MARKS.indexOf(marks.get(item)) && marks.set(item, how);
  const add = (op, how) => {
    for (const host of moment.hosts(op)) {
      for (const item of [host, host.item, ...ancestors(host)]) raise(item, host === op ? how : "rewired");
    }
  };
  for (const op of matched.map((id) => moment.ops.get(id))) if (moment.states.has(op)) add(op, "matched");
  const after = moment.position + Number(moment.isBefore);
  for (const op of after ? moment.states.keys() : []) {
    const state = op.states.find(({ position }) => position === after);
    if (state) add(op, state.how);
  }
  return marks;
}

/**
 * `links` gives each group's edges, each of which joins two of its children.
 * `fed` and `feeding` hold the items with a value that crosses their group's frame.
 */
export function wire(moment) {
  const links = new Map();
  const [fed, feeding] = [new Set(), new Set()];
  for (const value of moment.values.values()) {
    if (!moment.members.has(value.producer.item) || moment.isFolded(value.producer)) continue;
    for (const user of value.users) {
      let [from, to] = [value.entry ?? value.producer.item, user.item];
      while (from.parent !== to.parent) {
        if (from.depth > to.depth) from = (feeding.add(from), from.parent);
        else to = (fed.add(to), to.parent);
      }
      if (from === to) continue;
      if (!links.has(from.parent)) links.set(from.parent, new Map());
      const [known, key] = [links.get(from.parent), `${from.key} ${to.key}`];
      if (!known.has(key)) known.set(key, { key, from, to, values: new Set(), isGhost: true });
      known.get(key).values.add(value);
      known.get(key).isGhost &&= moment.isGhost(user) || moment.isGhost(value.producer);
    }
  }
  return { links, fed, feeding };
}

/** The drawn ops that have every word of `query`, in themselves or in a constant that they read. */
export function search(moment, query) {
  const isHit = parseQuery(query, moment.types);
  const ops = (isHit && moment.members.get(moment.root)) || [];
  return ops.filter((op) => !moment.isGhost(op) && isHit(entryOf(op, moment)));
}

function entryOf(op, { states, values }) {
  const { reads, defines, look } = states.get(op);
  const own = [op, ...reads.map((id) => values.get(id)?.producer).filter((each) => each?.folds)];
  const looks = own.map((each) => states.get(each).look);
  // A constant's shape and dtype would pass for those of the op.
  const literals = looks.slice(1).flatMap(({ attrs }) => attrs.filter((text) => text.startsWith("value=")));
  return {
    types: looks.map(({ name }) => name),
    attributes: [...look.attrs, ...literals],
    names: [op.layer && `/${op.layer}/`, ...looks.flatMap((each) => each.values.map(([name]) => name))].filter(Boolean),
    ids: [...own.map(({ id }) => `#${id}`), ...defines.map((id) => `%${id}`)],
  };
}
