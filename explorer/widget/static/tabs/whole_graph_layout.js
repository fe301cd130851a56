// A layered layout of one group's children. It is done here, not by Graphviz, because boxes change
// size with every click, and an exported file has no kernel to ask.

const SWEEPS = 4;
// Long edges cost a bend in each row that they cross. Those over this budget are left out.
const MAX_BENDS = 400;
const BEND_WIDTH = 2;
const BEND_WEIGHT = 0.2;

/**
 * `boxes` are { along, across } sizes in program order, and `links` are { from, to } indices.
 * Gives each box's middle, and each link's points or null, as [along, across] from the corner.
 */
export function layOut(boxes, links, { rowGap, gap }) {
  const nodes = boxes.map((box) => ({ ...box, weight: 1, above: [], below: [] }));
  // An op that a pass moved can send an edge backwards. Turning it round leaves no cycle.
  const pairs = links.map(({ from, to }) => [nodes[Math.min(from, to)], nodes[Math.max(from, to)]]);
  const rows = rank(nodes, pairs);
  const chains = thread(rows, pairs);
  for (let sweep = 0; sweep < SWEEPS; sweep++) order(rows, sweep % 2);
  for (let sweep = 0; sweep <= 2 * SWEEPS; sweep++) align(rows, sweep, gap);

  const all = rows.flat();
  const left = all.reduce((least, node) => Math.min(least, node.at - node.across / 2), Infinity);
  let [along, across] = [0, 0];
  for (const row of rows) {
    const size = row.reduce((most, node) => Math.max(most, node.along), 0);
    for (const node of row) {
      Object.assign(node, { at: node.at - left, start: along, end: along + size, middle: along + size / 2 });
      across = Math.max(across, node.at + node.across / 2);
    }
    along += size + rowGap;
  }
  const routes = chains.map((chain, i) => chain && (links[i].from > links[i].to ? route(chain).reverse() : route(chain)));
  return { along: Math.max(0, along - rowGap), across, middles: nodes.map((node) => [node.middle, node.at]), routes };
}

/** Each node goes below its producers, then sinks to its users if that shortens edges. */
function rank(nodes, pairs) {
  const near = new Map(nodes.map((node) => [node, { producers: [], users: [] }]));
  for (const [from, to] of pairs) {
    near.get(from).users.push(to);
    near.get(to).producers.push(from);
  }
  for (const node of nodes) node.row = Math.max(0, ...near.get(node).producers.map(({ row }) => row + 1));
  for (const node of nodes.toReversed()) {
    const { producers, users } = near.get(node);
    if (users.length && users.length >= producers.length) node.row = Math.min(...users.map(({ row }) => row)) - 1;
  }
  const rows = [];
  for (const node of nodes) (rows[node.row] ??= []).push(node);
  const filled = rows.filter(Boolean);
  filled.forEach((row, index) => row.forEach((node) => (node.row = index)));
  return filled;
}

/** Each link as a chain with a bend in every row between its ends. A node's links share bends. */
function thread(rows, pairs) {
  const chains = pairs.map(() => null);
  const span = (i) => pairs[i][1].row - pairs[i][0].row;
  let budget = MAX_BENDS;
  for (const i of [...pairs.keys()].sort((a, b) => span(a) - span(b))) {
    const [from, to] = pairs[i];
    const trunk = (from.trunk ??= [from]);
    const needed = Math.max(0, span(i) - trunk.length);
    if (needed > budget) continue;
    budget -= needed;
    while (trunk.length < span(i)) {
      const bend = { along: 0, across: BEND_WIDTH, weight: BEND_WEIGHT, above: [], below: [], isBend: true };
      rows[from.row + trunk.length].push(bend);
      join(trunk.at(-1), bend);
      trunk.push(bend);
    }
    join(trunk[span(i) - 1], to);
    chains[i] = [...trunk.slice(0, span(i)), to];
  }
  return chains;
}

function join(upper, lower) {
  upper.below.push(lower);
  lower.above.push(upper);
}

/** Sorts each row by where its nodes' neighbours are, which undoes most crossings. */
function order(rows, isUpwards) {
  for (const row of isUpwards ? rows.toReversed() : rows) {
    row.forEach((node, index) => {
      const others = isUpwards ? node.below : node.above;
      node.pull = others.length ? others.reduce((sum, other) => sum + other.share, 0) / others.length : (index + 0.5) / row.length;
    });
    row.sort((a, b) => a.pull - b.pull).forEach((node, index) => (node.share = (index + 0.5) / row.length));
  }
}

/** Moves each node in line with its neighbours, as far as the others in its row allow. */
function align(rows, sweep, gap) {
  const isUpwards = sweep % 2;
  for (const row of isUpwards ? rows.toReversed() : rows) {
    // Pooling adjacent violators gives the nearest places that keep the order and the gaps.
    const pools = [];
    let offset = 0;
    for (const node of row) {
      node.offset = offset + node.across / 2;
      offset += node.across + gap;
      const pool = { nodes: [node], weight: node.weight, at: wantedPlace(node, isUpwards ? node.below : node.above) - node.offset };
      while (pools.at(-1)?.at > pool.at) {
        const last = pools.pop();
        pool.at = (pool.at * pool.weight + last.at * last.weight) / (pool.weight + last.weight);
        pool.weight += last.weight;
        pool.nodes = last.nodes.concat(pool.nodes);
      }
      pools.push(pool);
    }
    for (const { nodes, at } of pools) for (const node of nodes) node.at = at + node.offset;
    // A bend gives way to boxes wholly, so that the main chain stays straight.
    for (const { nodes } of pools) straighten(nodes, row, gap, isUpwards);
  }
}

function straighten(pool, row, gap, isUpwards) {
  const boxes = pool.filter((node) => !node.isBend);
  if (boxes.length !== 1 || pool.length === 1) return;
  const shift = wantedPlace(boxes[0], isUpwards ? boxes[0].below : boxes[0].above) - boxes[0].at;
  const [first, last] = [pool[0], pool.at(-1)];
  const room = (a, b) => (a && b ? b.at - a.at - (a.across + b.across) / 2 - gap : Infinity);
  const allowed = Math.max(-room(row[row.indexOf(first) - 1], first), Math.min(shift, room(last, row[row.indexOf(last) + 1])));
  for (const node of pool) node.at += allowed;
}

/** The median of the neighbours of its own sort, boxes or bends, or else of them all. */
function wantedPlace(node, neighbours) {
  const alike = neighbours.filter((other) => other.isBend === node.isBend);
  const places = (alike.length ? alike : neighbours).map(({ at }) => at).sort((a, b) => a - b);
  return places.length ? (places[(places.length - 1) >> 1] + places[places.length >> 1]) / 2 : (node.at ?? 0);
}

/** Edges run straight through rows and turn only between them, so they cross no box. */
function route(chain) {
  return chain.flatMap((node, i) => [
    [i ? node.start : node.middle + node.along / 2, node.at],
    [i < chain.length - 1 ? node.end : node.middle - node.along / 2, node.at],
  ]);
}
