// Types for the JSDoc comments of every module. Those that the server sends follow /docs/openapi.json.

type Page<T> = { items: T[]; next: string | null };
type Query = Record<string, string | number | boolean | null | undefined>;
type Values = Record<string, string>;
type Props = Record<string, unknown>;
type Child = Node | string | number | false | null | undefined | Child[];
type Route = { parts: string[]; query: Values };
/** What is shown for a route. If `navigate` returns true, it has taken the next route itself and stays. */
type View = { element: HTMLElement; navigate?: (route: Route) => boolean };
type Loaded = { element: HTMLElement; reload: () => Promise<void> };
type Store<T> = {
  get(): T;
  set(value: T): void;
  /** Calls `listener` now, and at every change until `signal` aborts. */
  watch(listener: (value: T) => void, signal?: AbortSignal): void;
};
type TagOf<S extends string> = S extends `${infer Tag}.${string}` ? Tag : S;
type ElementOf<S extends string> = HTMLElementTagNameMap[TagOf<S> & keyof HTMLElementTagNameMap];
type IconName = import("./ui/icons.js").Name;
type TextKey = keyof typeof import("./locales/en.js").en;
type RunModel = ReturnType<typeof import("./run/model.js").runModel>;
type Glance = ReturnType<typeof import("./ui/status.js").glance>;

interface Window {
  longhaulDesktop?: { pickFolder(): Promise<string | null>; notify(title: string, body: string): void };
}

type User = {
  id: string | number;
  name: string;
  admin: boolean;
  disabled: boolean;
  server_keys: boolean;
  budget: { cost: number | null; tokens: number | null };
  spent: { cost: number; tokens: number };
  created: string;
};
type Session = { user: User | null; needs_owner: boolean; setup_open: boolean; registration: boolean };
type ApiToken = { id: string; name: string; created: string; last_used: string | null };

type Usage = {
  requests: number;
  input_tokens: number;
  cached_tokens: number;
  output_tokens: number;
  cost: number | null;
};
type Status =
  | "running"
  | "interrupted"
  | "completed"
  | "failed"
  | "gave_up"
  | "waiting"
  | "paused"
  | "budget_exhausted"
  | "cancelled";
type TaskStatus = "open" | "claimed" | "done" | "failed" | "skipped";
type Run = {
  id: string;
  workspace: string;
  task: string;
  started: string;
  updated: string;
  last_seq: number;
  status: Status;
  result: string | null;
  model: string;
  steps: number;
  usage: Usage;
  system: string;
  degraded: boolean;
  questions: number;
};
type Choices = {
  agent?: string;
  model?: string;
  subagent_model?: string;
  approve?: string;
  goal?: string;
  plan?: boolean;
  unattended?: boolean;
  budget?: { cost?: number; tokens?: number; requests?: number; time?: string };
};
type RunOptions = {
  model: string | null;
  subagent_model: string | null;
  approve: string;
  goal: string | null;
  plan: boolean;
  unattended: boolean;
  budget: { cost: number | null; tokens: number | null; requests: number | null; time: string | null };
};
/** Why a run stands still. `isCutShort`: a rewind or a fork has left it in the middle of a turn. */
type Stop = {
  seq: number;
  status: "interrupted" | "paused" | "budget_exhausted" | "cancelled";
  text: string | null;
  budget?: "turn" | "agent" | "account" | "account_unpriced";
  isCutShort: boolean;
};
type Todo = { text: string; done: boolean };
type Task = { id: string; status: TaskStatus; task: string; owner?: string | null; after: string[]; board: boolean };

type EventFields = {
  run_started: { task: string };
  agent_started: { kind?: string; task?: string };
  message: { role: "user" | "assistant" | "agent" | "runtime"; text: string; from?: string };
  delta: { attempt: string; text: string; reasoning: boolean };
  tool_started: { call: string; tool: string; arguments: unknown };
  tool_finished: {
    call: string;
    tool: string;
    arguments?: unknown;
    ok: boolean;
    output: string;
    clipped?: boolean;
    refused_by?: Refusal["by"];
  };
  checkpoint: { kind: "checkpoint" | "plan" | "report" | "dropped"; text: string };
  question: {
    call: string;
    kind: "approval" | "stage" | "ask";
    tool?: string;
    needs?: "network" | "no_sandbox" | "outside" | "read" | "host";
    text: string;
    aside?: boolean;
  };
  answered: { call: string; answer: "yes" | "no" | "text"; text: string; to?: number };
  note: { kind: "message" | "fact" | "decision"; text: string };
  task_update: Task;
  artifact: { id: string; name: string; bytes: number };
  notice: { text: string; about?: string; rewound_to?: number; forked_from?: string };
  error: { text: string };
  agent_finished: { status: Status; result?: string; files?: string[]; passed?: boolean };
  run_finished: {
    status: Status;
    result: string;
    usage: Usage;
    elapsed_ms: number;
    degraded: boolean;
    spent_budget?: Stop["budget"];
  };
};
/** A `delta` has no `seq`, nor has the `error` of a journal that cannot be written. */
type EventOf<K extends keyof EventFields> = EventFields[K] & {
  type: K;
  run: string;
  time: string;
  seq: number;
  agent?: string;
  instance?: string;
  html?: string;
};
type RunEvent = { [K in keyof EventFields]: EventOf<K> }[keyof EventFields];
type Question = {
  event: EventOf<"question">;
  task: string;
  workspace: string;
  choices: ("yes" | "no" | "always" | "everywhere" | "prefix" | "auto")[];
};

type OutlineAgent = {
  instance: string;
  name: string;
  parent: string | null;
  task: string | null;
  item: string | null;
  todos: Todo[];
  status: Status;
  steps: number;
  usage: Usage;
  spans: [number, number][];
};
type Outline = {
  agents: OutlineAgent[];
  omitted_agents: number;
  tasks: Task[];
  points: { step: number; seq: number; prompt_tokens: number; cached_tokens: number; cost: number | null }[];
  checkpoints: number[];
  checkpoint: { seq: number; instance: string; text: string; html: string } | null;
  todos: Todo[];
  rewinds: [number, number][];
  scripted: boolean;
  degraded: boolean;
};
type Rewound = {
  undo: number;
  restored: string[];
  inferred: string[];
  overwritten: string[];
  kept: string[];
  copies: string[];
  not_restored: string[];
};
type Change = {
  path: string;
  change: "added" | "deleted" | "changed";
  author: "run" | "probably_run" | "mixed" | "unknown";
  patch: string;
};
type LineCounts = { added: number; removed: number };
type UserRequest = { seq: number; text: string };
type ChangedFile = {
  seq: number;
  path: string;
  change: Change["change"];
  lines: LineCounts | null;
  is_test: boolean;
  during_job: boolean;
  is_uncertain: boolean;
};
type CheckResult = {
  seq: number;
  command: string;
  worktree: string | null;
  is_until: boolean;
  status: "passed" | "failed" | "line_failed" | "hidden" | "unfinished" | "running" | "unknown";
  exit_code: number | null;
  files_changed_after: boolean | null;
  first_change_after: { seq: number; path: string } | null;
};
type Refusal = {
  seq: number;
  tool: string;
  subject: string;
  by: "user" | "hook" | "rule" | "mode" | "bounds" | "sandbox" | "proxy";
  times: number;
};
type Goal = {
  text: string;
  audit: number | null;
  points: { text: string; met: boolean; evidence: string }[];
  files_changed_after: boolean;
};
type Receipt = {
  run: string;
  seq: number;
  request: UserRequest | null;
  latest_request: UserRequest | null;
  status: Status;
  goal: Goal | null;
  questions: { seq: number; text: string }[];
  hosts: { seq: number; name: string }[];
  more_hosts: boolean;
  files: ChangedFile[];
  more_files: boolean;
  unknown_changes: number | null;
  checks: CheckResult[];
  left_undone: { seq: number; text: string; agent: string | null }[];
  refusals: Refusal[];
  omitted: { checks: number; left_undone: number; refusals: number };
  steps: number;
  elapsed_ms: number;
  usage: Usage;
};
type Hit = {
  run: string;
  seq: number;
  shown_at: number;
  time: string;
  source: string;
  line: number;
  lines: string[];
  words: string[];
  complete: boolean;
};
type StatsRow = {
  key: string;
  usage: Usage;
  cache_share: number | null;
  steps: number;
  calls: number;
  wasted_calls: number;
  finished: number;
  completed: number;
  success_rate: number | null;
  unpriced_requests: number;
};
type Stats = { total: StatsRow; rows: StatsRow[] };

type Workspace = { path: string; name: string; default: boolean };
type Folders = { path: string; parent: string | null; folders: string[] };
type Trust = {
  untrusted: string[];
  granted: Record<"trusted" | "commands" | "unconfined" | "prefixes" | "outside", string[]> & { network: boolean };
};
type BoardTask = { id: string | number; title: string; status: TaskStatus; holder: string | null };
type FileEntry = { name: string; path: string; folder: boolean; bytes: number; modified: string | null };
type Sheet = { columns: string[]; rows: { name: string; cells: string[] }[]; notes: string[] };
type PreviewPart = { label: string; sheet?: Sheet; html?: string };
type Preview = {
  name: string;
  bytes: number;
  kind: "markdown" | "text" | "image" | "pdf" | "office" | "binary";
  parts?: PreviewPart[];
  remarks?: string[];
  text?: string;
  html?: string;
  truncated: boolean;
};

type SystemSummary = {
  name: string;
  description: string;
  kind: string;
  origin: "built_in" | "shared" | "own" | "workspace";
  editable: boolean;
  demo: boolean;
  problem: string | null;
};
type SystemAgent = { name: string; description: string; model: string | null; calls: string[]; judge: string | null };
type System = {
  name: string;
  description: string;
  source: string;
  revision: string;
  editable: boolean;
  entry: string | null;
  topology: string | null;
  tops: string[];
  agents: SystemAgent[];
  problem: string | null;
};
type Skill = { name: string; description: string; removable: boolean; warnings: string[]; problem: string | null };
type McpServer = {
  name: string;
  command: string | null;
  remote: boolean;
  disabled: boolean;
  editable: boolean;
  signed_in?: boolean;
};
type McpDefinition = {
  command: string | null;
  args: string[];
  env: Values;
  url: string | null;
  headers: Values;
  revision: string;
};
type Dependents = { scenarios: string[]; schedules: string[]; default_scenario: boolean; members: number };
type Channel = {
  name: string;
  service: string;
  when: ("question" | "paused" | "completed" | "failed")[] | null;
  paired_chats: number | null;
  removable: boolean;
  problem: string | null;
};
type McpLogin = { signed_in: boolean; waiting: boolean; problem: string | null };
type McpReport = { tools: [string, string][]; problem: string | null };
type ScheduleDefinition = {
  task: string;
  workspace: string;
  at: string | null;
  every: string | null;
  cron: string | null;
  zone: string | null;
  missed: string;
  flags: string[];
  revision: string;
};
type Schedule = {
  id: string;
  workspace: string;
  task: string;
  when: string;
  next: string | null;
  paused: boolean;
  last_run: string | null;
  problem: string | null;
};
type Provider = {
  name: string;
  default_model: string | null;
  base_url: string | null;
  needs_key: boolean;
  has_key: boolean;
  local: boolean;
  models: { id: string }[];
};
type Models = {
  ready: boolean;
  current: string | null;
  problem: string | null;
  named: string[];
  usable: string[];
  providers: Provider[];
};
type LocalModels = { llama_server: boolean; files: { path: string; bytes: number }[] };
type Settings = {
  entries: { key: string; value: unknown; from: string }[];
  problem: string | null;
  yaml: string;
  revision: string;
};
type Finding = { level: "ok" | "note" | "problem"; topic: string; text: string };
