// Collects verdicts, drifts and the outcome until the checks have finished.

const FIRST_PAUSE_MS = 60;
const LONGEST_PAUSE_MS = 500;

export async function followChecks(app) {
  let pause = FIRST_PAUSE_MS;
  try {
    while (!app.signal.aborted && !app.state.finished) {
      const known = app.state.verdicts;
      const news = await app.request("checks", { since: known.length });
      const verdicts = news.verdicts.length ? known.concat(news.verdicts) : known;
      // Answers that were worked out ahead of time have no progress to report.
      app.set({ verdicts, drifts: news.drifts, outcome: news.outcome, finished: news.finished ?? true });
      if (news.failure) app.fail(new Error(news.failure));
      await new Promise((resume) => setTimeout(resume, pause));
      pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
    }
  } catch (error) {
    app.fail(error);
  }
}
