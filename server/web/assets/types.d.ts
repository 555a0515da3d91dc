// What the server sends, as far as the page reads it.

export interface Overview {
  workspace: string;
  workspaces: string[];
  /** Tasks can be started in it. */
  open: boolean;
}

/** A view. `life` ends when the user leaves it, and `signal` when they move on inside it. */
export type Section = (
  overview: Overview,
  life: AbortSignal,
) => {
  pane?: HTMLElement;
  show(main: HTMLElement, id: string, signal: AbortSignal): void;
};

export type Markdown = (
  | string
  | {
      tag: keyof HTMLElementTagNameMap;
      href?: string;
      page?: string;
      start?: number;
      children: Markdown;
    }
)[];

export type Outcome = "done" | "failed" | "limit" | "question" | "cancelled";
export type Usage = Record<"input" | "cached" | "output", number>;

export interface SessionInfo {
  id: string;
  kind: "task" | "forge";
  title: string;
  updated: number;
  turns: number;
  outcome: Outcome | null;
  running: boolean;
}

export interface Step {
  step: string;
  status: "pending" | "in_progress" | "completed" | "failed";
  result?: string;
}

export type Entry = { seq: number; at: number } & (
  | { type: "turn_started"; task: string; context: string; model: string; resumed: boolean }
  | { type: "steered" | "nudged" | "notice"; text: string }
  | { type: "retrying"; reason: string; seconds: number }
  | { type: "reply"; text: string; reasoning: string; markdown: Markdown }
  | { type: "tool_started"; id: string; title: string; arguments: Record<string, unknown> }
  | {
      type: "tool_finished";
      id: string;
      name: string;
      status: "ok" | "failed" | "denied" | "interrupted" | "skipped";
      output: string;
      ms: number;
      exitCode?: number;
      diff?: string;
    }
  | { type: "approval"; id: string; call: string; title: string; reason: string }
  | { type: "answered"; answer: "once" | "session" | "no"; reason?: string }
  | { type: "save_needed" | "undone"; paths: string[] }
  | { type: "saved" | "plan" }
  | { type: "compacted"; summary: string }
  | { type: "model_chosen"; name: string }
  | { type: "recalled" | "learned"; pages: PageRef[] }
  | { type: "turn_ended"; outcome: Outcome; text: string; rounds: number; usage: Usage }
);

export type Of<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;

export interface Frame {
  records: Entry[];
  earlier: boolean;
  session: SessionInfo;
  running: "here" | "elsewhere" | null;
  plan: Step[];
  draft: {
    markdown: Markdown;
    reasoning: string;
    progress: Record<string, string>;
    failure: string | null;
  } | null;
}

export interface PageRef {
  id: string;
  kind: "wiki" | "skill";
  title: string;
  stale: boolean;
}

export interface Page extends PageRef {
  path: string;
  keywords: string[];
  cites: { path: string; quote: string; stale: boolean }[];
  sessions: string[];
  link: PageRef | null;
  edited: boolean;
  updated: number;
}

export interface ForgeStatus {
  pending: number;
  running: number;
  waiting: number;
  completed: number;
  deadLetter: number;
  wiki: number;
  skills: number;
  tokensToday: number;
  dailyTokenLimit: number;
  atLimit: boolean;
  enabled: boolean;
}

export interface Batch {
  id: number;
  session: string;
  source: string | null;
  worker: string | null;
  trigger: "threshold" | "age" | "remember" | "manual";
  state: "pending" | "running" | "waiting" | "completed" | "dead_letter";
  updated: number;
  retryAt: number | null;
  atLimit: boolean;
  tokens: number;
  turns: {
    task: string;
    action: "discard" | "reuse" | "wiki" | "skill" | null;
    page: string | null;
  }[];
  pages: PageRef[];
  errors: string[];
  notes: string[];
}

type ToolStats = Record<"calls" | "failed" | "ms", number>;
type ModelStats = { requests: number; usage: Usage; forge: Usage };

export interface Stats {
  tools: Record<string, ToolStats>;
  models: Record<string, ModelStats>;
  days: Record<string, { tools: ToolStats; models: ModelStats }>;
}
