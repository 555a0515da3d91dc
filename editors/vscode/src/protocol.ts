/** The parts of the server's protocol (docs/protocol.md) that the extension uses. */

export interface Usage {
  input: number;
  cached: number;
  output: number;
}

export interface Step {
  step: string;
  status: "pending" | "in_progress" | "completed" | "failed";
}

export interface PageRef {
  id: string;
  kind: "wiki" | "skill";
  title: string;
  path: string;
  stale: boolean;
}

/** A session, and a file or folder of its project. The server has a default for each. */
export interface Target {
  session?: string;
  uri?: string;
}

export type Choice = "once" | "session" | "no";

export type Event = { session?: string; seq?: number; root?: string } & (
  | { type: "turn_started"; task: string; resumed: boolean }
  | { type: "steered" | "text" | "reasoning" | "notice" | "command_reply"; text: string }
  | { type: "retrying"; reason: string }
  | { type: "reply"; text: string; reasoning: string; usage: Usage }
  | { type: "tool_started"; id: string; name: string; title: string }
  | { type: "tool_progress"; id: string; text: string }
  | {
      type: "tool_finished";
      id: string;
      status: string;
      output: string;
      ms: number;
      exitCode?: number;
      diff?: string;
    }
  | { type: "plan"; steps: Step[] }
  | { type: "approval"; id: string; title: string; reason: string }
  | { type: "answered"; id: string; answer: Choice }
  | { type: "save_needed" | "undone"; paths: string[] }
  | { type: "compacted"; usage: Usage }
  | { type: "model_chosen"; name: string }
  | { type: "recalled" | "learned"; pages: PageRef[] }
  | { type: "turn_ended"; outcome: string; text: string }
);

export type EventOf<Type extends Event["type"]> = Event & { type: Type };

export interface Page extends PageRef {
  snippet: string;
  uri: string;
}

export interface Change {
  path: string;
  uri: string;
  before: string | null;
  line: number;
}

export interface Completion {
  text: string;
  detail: string;
}

/** What each command `workdsh.<name>` answers. */
export interface Results {
  run: { session?: string };
  answer: unknown;
  cancel: unknown;
  resume: unknown;
  undo: { message: string };
  review: { session: string; files: Change[] };
  model: { models: { name: string; model: string; current: boolean }[] };
  search: Page[];
  sessions: { id: string; title: string; updated: number; model: string; running: boolean }[];
  events: Event[];
  complete: Completion[];
  dashboard: { url: string };
  "forge.run": unknown;
  "forge.forget": unknown;
}

/** From the extension to the chat's webview. */
export type ToView =
  | { kind: "session"; events: Event[]; running: boolean }
  | { kind: "event"; event: Event }
  | { kind: "label"; of: "model" | "place"; text: string }
  | { kind: "completions"; typed: string; items: Completion[] }
  | { kind: "refused"; text: string; reason: string }
  | { kind: "focus" };

/** From the webview to the extension. */
export type FromView =
  | { kind: "ready" }
  | { kind: "command"; name: "stop" | "resumeTurn" | "pickModel" | "setKey" | "openSettings" }
  | { kind: "send"; text: string; withPlace: boolean }
  | { kind: "complete"; typed: string }
  | { kind: "answer"; id: string; answer: Choice; reason: string }
  | { kind: "open"; path: string };
