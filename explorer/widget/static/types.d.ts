// What every part of the front end is handed. Modules that start with `// @ts-check` are held to it.

export type Json = Record<string, any>;
export type Request = (kind: string, parameters?: Json) => Promise<any>;

export interface PassRun {
  name: string;
  doc: string;
  start: number;
  stop: number;
  converged: boolean;
  notes: string[];
}

/** The answer of `overview` in overview.py. */
export interface Overview extends Json {
  name: string;
  steps: number;
  passes: PassRun[];
}

export interface Verdict {
  name: "exact" | "close" | "lossy" | "unchecked" | "wrong";
  error: number | string | null;
  involved?: number[];
}

/** `createApp` in app.js says what these hold. A part may add keys of its own. */
export interface State extends Json {
  wanted: number;
  step: number | null;
  expanded: number[];
  selected: { op: number; side: string; place?: string } | null;
  verdicts: Verdict[];
  finished: boolean;
}

export interface App {
  state: State;
  set(changes: Partial<State>): void;
  watch(keys: string[], react: (state: State) => unknown): void;
  request: Request;
  signal: AbortSignal;
  overview: Overview;
  memory: Json;
  offline: boolean;
  go(step: number): void;
  select(op: number | null, side?: string): void;
  fail(error: unknown): void;
  position(): number;
  passAt(step: number): PassRun | undefined;
}
