// All data arrive through `request(kind, parameters)`, which gives a promise of plain JSON.

export function requestKey(kind, parameters = {}) {
  return `${kind} ${JSON.stringify(parameters, Object.keys(parameters).sort())}`;
}

function unwrap(reply) {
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

/** Asks the kernel. Every view of a widget hears every reply, so ids carry a prefix. */
export function kernelTransport(model, signal) {
  const prefix = Math.random().toString(36).slice(2);
  const waiting = new Map();
  let sent = 0;
  const receive = (reply) => {
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  };
  model.on("msg:custom", receive);
  signal.addEventListener("abort", () => model.off("msg:custom", receive));
  return (kind, parameters = {}) =>
    new Promise((resolve) => {
      const id = `${prefix}-${sent++}`;
      waiting.set(id, resolve);
      model.send({ id, kind, parameters });
    }).then(unwrap);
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
