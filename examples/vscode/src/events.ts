// The part of `longhaul --json` that this extension reads. docs/events.md has all of it.

export type Status =
  | "completed"
  | "failed"
  | "gave_up"
  | "waiting"
  | "paused"
  | "budget_exhausted"
  | "cancelled"
  | "interrupted"
  | "running";

interface Common {
  /** `null` in an error that ends the command itself. */
  run: string | null;
  agent?: string;
  /** Tells apart the agents below the top. */
  instance?: string;
}

export interface Question extends Common {
  type: "question";
  run: string;
  seq: number;
  kind: "approval" | "stage" | "ask";
  tool?: string;
  needs?: "network" | "no_sandbox" | "outside";
  /** The question, the diff or the whole command. */
  text: string;
}

export interface Ending {
  run: string;
  status: Status;
  result: string;
}

/** Events of other types arrive too, so a `switch` over these needs a default. */
export type Event =
  | Question
  | (Common & Ending & { type: "run_finished" })
  | (Common & { type: "message"; role: "user" | "assistant" | "agent" | "runtime"; text: string })
  | (Common & { type: "delta"; attempt: string; text: string; reasoning: boolean })
  | (Common & { type: "tool_started"; tool: string; arguments: unknown })
  | (Common & { type: "tool_finished"; tool: string; ok: boolean; output: string })
  | (Common & { type: "notice" | "error"; text: string });

/** A row of `longhaul runs`. */
export interface Run {
  id: string;
  task: string;
  status: Status;
}
