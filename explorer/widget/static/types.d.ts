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
  isBuiltin: boolean;
}

/** Like steps of `passes[pass]`, whatever their verdicts. */
export interface Group {
  pass: number;
  pattern: string;
  summary: string;
  isTranslation: boolean;
  steps: number[];
}

/** `places` has a number for each row, with spaces between: its place in `values`. */
export interface Column<Item> {
  values: Item[];
  places: string;
}

/** The answer of `overview` in overview.py. */
export interface Overview extends Json {
  name: string;
  steps: number;
  notes: string[];
  passes: PassRun[];
  flips: [start: number, stop: number][];
  groups: (Omit<Group, "steps"> & { steps: string })[];
  subjects: {
    stepKinds: Column<string>;
    stepOps: string;
    ops: string;
    opKinds: Column<string[]>;
    opLayers: Column<string>;
  };
}

export interface Verdict {
  name: "exact" | "close" | "lossy" | "unchecked" | "wrong";
  error: number | string | null;
  involved?: number[];
  isTranslation?: boolean;
}

export interface Finding {
  severity: string;
  kind: string;
  summary: string;
  advice: string;
  step: number | null;
  op: string | null;
  opAt: { op: number; step: number } | null;
}

/** `standing` is a verdict's name or "translation". An empty part keeps every step. */
export interface Filter {
  standing: string;
  text: string;
}

/** `createApp` in app.js says what these hold. A part may add keys of its own. */
export interface State extends Json {
  wanted: number;
  step: number | null;
  expanded: number[];
  selected: { op: number; side: string; place?: string } | null;
  verdicts: Verdict[];
  outcome: { name: string; headline: string; measured: string; findings: Finding[] } | null;
  filter: Filter;
  kept: Set<number> | null;
  finished: boolean;
}

export interface App {
  state: State;
  set(changes: Partial<State>): void;
  watch(keys: string[], react: (state: State) => unknown): void;
  request: Request;
  signal: AbortSignal;
  overview: Overview;
  story: ReturnType<typeof import("./story.js").createStory>;
  memory: Json;
  offline: boolean;
  go(step: number): void;
  select(op: number | null, side?: string): void;
  fail(error: unknown): void;
  position(): number;
  passAt(step: number): PassRun | undefined;
}
