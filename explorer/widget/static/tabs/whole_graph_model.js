// The model at any step, worked out from one index of its whole history.

// A step that removes more than this is a rebuild, whose remains would hide the graph.
const MAX_GHOSTS = 40;
const MARKS = ["matched", "rewired", "removed", "changed", "added"];

/** Items are ops and groups. Each has a `key` that lasts, a `parent` and a `depth`. */
export function createModel({ root: tree, looks, matched }) {
  const ops = new Map();
  const groups = [];
  for (const look of looks) look.kind = look.name.split(".").at(-1);

  function addOp({ id, layer, folds, versions }, parent) {
    const states = versions.map(([position, how, look, reads, defines]) => ({ position, how, look: looks[look], reads, defines }));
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
    return group;
  }
  const root = addGroup(tree, null);
  return { root, ops, groups, at: (position) => createMoment({ root, ops, groups }, position, matched[position - 1] ?? []) };
}

/** The groups around `item`, the innermost first, without the root. */
export function ancestors(item) {
  return item.parent?.parent ? [item.parent, ...ancestors(item.parent)] : [];
}

export function labelOf(op, moment) {
  return `${moment.states.get(op).look.kind} #${op.id}`;
}

/** The ops that the last step removed linger as ghosts, so that the step can be seen. */
function createMoment(model, position, matched) {
  const states = new Map();
  const ghosts = new Map();
  for (const op of model.ops.values()) {
    const state = op.states.findLast((each) => each.position <= position);
    if (state && state.how !== "removed") states.set(op, state);
    else if (state?.position === position) ghosts.set(op, state);
  }
  if (ghosts.size <= MAX_GHOSTS) ghosts.forEach((state, op) => states.set(op, state));
  const moment = { ...model, position, states, values: connect(states, position) };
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
      values.set(id, { label: name || `%${id}`, type, producer: op, users: [] });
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

/** For each item that is drawn, its ops. */
function gather(moment) {
  const members = new Map();
  const visit = (item) => {
    const own = item.children ? item.op : item;
    const ops = own && moment.states.has(own) && !moment.isFolded(own) ? [own] : [];
    const all = item.children ? ops.concat(item.children.flatMap(visit)) : ops;
    if (all.length) members.set(item, all);
    return all;
  };
  visit(moment.root);
  return members;
}

/** What the last step did to each op, and to something within each group. */
function mark(moment, matched) {
  const marks = new Map();
  const raise = (item, how) => MARKS.indexOf(how) > MARKS.indexOf(marks.get(item)) && marks.set(item, how);
  const add = (op, how) => {
    for (const host of moment.hosts(op)) {
      for (const item of [host, host.item, ...ancestors(host)]) raise(item, host === op ? how : "rewired");
    }
  };
  for (const op of matched.map((id) => moment.ops.get(id))) if (moment.states.has(op)) add(op, "matched");
  for (const [op, state] of moment.states) if (state.position && state.position === moment.position) add(op, state.how);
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
      let [from, to] = [value.producer.item, user.item];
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
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return [];
  const textOf = (op) => {
    const { look } = moment.states.get(op);
    look.text ??= [look.name, ...look.attrs, ...look.values.map(([name]) => name)].join("\n").toLowerCase();
    return look.text;
  };
  return (moment.members.get(moment.root) ?? []).filter((op) => {
    if (moment.isGhost(op)) return false;
    const { reads, defines } = moment.states.get(op);
    const own = [op, ...reads.map((id) => moment.values.get(id)?.producer).filter((each) => each?.folds)];
    const text = [op.layer.toLowerCase(), ...own.map(textOf)].join("\n");
    // An id is matched whole, or #1 would find #12.
    const ids = [...own.map(({ id }) => `#${id}`), ...defines.map((id) => `%${id}`)];
    return words.every((word) => (/^[#%]\d+$/.test(word) ? ids.includes(word) : text.includes(word)));
  });
}
