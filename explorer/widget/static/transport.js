// All data arrive through `request(kind, parameters)`, which gives a promise of plain JSON.

const NEEDS_KERNEL = "That is not in this file. It needs the live widget: explorer.explore() in Jupyter.";
const KEPT_CHUNKS = 32;

export function requestKey(kind, parameters = {}) {
  return `${kind} ${JSON.stringify(parameters, Object.keys(parameters).sort())}`;
}

export function unwrap(reply) {
  if ("error" in reply) throw new Error(reply.error);
  return reply.result;
}

/** Answers from a list of { kind, parameters, result or error }, and otherwise asks `fallback`. */
export function withAnswers(answers, fallback) {
  const known = new Map(answers.map((each) => [requestKey(each.kind, each.parameters), each]));
  return async (kind, parameters = {}) => {
    const reply = known.get(requestKey(kind, parameters));
    return reply ? unwrap(reply) : fallback(kind, parameters);
  };
}

/**
 * Answers from an export. `index` has [kind, parameters, chunk, place], and `load(chunk)` gives a
 * chunk's replies. `Tab` in session.py says what happens to a request that is not listed.
 */
export function storedTransport(index, load) {
  const dated = new Map();
  for (const [kind, { position, ...others }, chunk, place] of index) {
    const key = requestKey(kind, others);
    if (!dated.has(key)) dated.set(key, []);
    dated.get(key).push({ position, chunk, place });
  }
  const chunks = new Map();
  return async (kind, { position, ...others } = {}) => {
    const fitting = dated.get(requestKey(kind, others))?.filter((each) => each.position === position || each.position < position);
    if (!fitting?.length) throw Object.assign(new Error(NEEDS_KERNEL), { needsKernel: true });
    const found = fitting.reduce((latest, each) => (each.position > latest.position ? each : latest));
    // A map keeps its order, so putting a chunk back makes the first one the least recently used.
    const replies = chunks.get(found.chunk) ?? load(found.chunk);
    chunks.delete(found.chunk);
    chunks.set(found.chunk, replies);
    if (chunks.size > KEPT_CHUNKS) chunks.delete(chunks.keys().next().value);
    // Equal answers are stored once, and a script may change what it is given.
    const result = structuredClone(unwrap((await replies)[found.place]));
    return found.position === position ? result : { ...result, storedAt: found.position };
  };
}

/** Runs `job` one call at a time. Calls made meanwhile become one, so no backlog builds. */
export function oneAtATime(job, onError) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      try {
        await job();
      } catch (error) {
        onError(error);
      }
    }
    running = false;
  };
}
