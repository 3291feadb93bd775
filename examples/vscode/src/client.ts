// Drives the `longhaul` command. Nothing here depends on VS Code.
import { spawn } from "node:child_process";
import { StringDecoder } from "node:string_decoder";
import type { Ending, Event, Question, Run } from "./events";

const KEPT_ERROR_CHARACTERS = 4000;

export interface Options {
  workspace: string;
  /** A name on the `PATH`, or an absolute path. */
  binary?: string;
  /** Flags that set up a run. They are given to every turn, since Longhaul does not store one that holds a key. */
  flags?: readonly string[];
  env?: NodeJS.ProcessEnv;
}

/** Whoever follows a turn. */
export interface Attendant {
  onEvent?(event: Event): void;
  /**
   * Returns `yes`, `no [REASON]`, `always` or `auto`, or any text if the kind is `ask`. With `undefined` the question
   * stays open, and the turn ends as `waiting`.
   */
  answer?(question: Question): Promise<string | undefined>;
  /** Cancels the turn, and ends its commands. The run can be resumed. */
  signal?: AbortSignal;
}

/** Parses JSON Lines from chunks that may end anywhere, even inside a character. */
export async function* jsonLines(chunks: AsyncIterable<Buffer>): AsyncGenerator<unknown> {
  const decoder = new StringDecoder("utf8");
  let line = "";
  for await (const chunk of chunks) {
    const pieces = decoder.write(chunk).split("\n");
    const rest = pieces.pop() ?? "";
    for (const piece of pieces) {
      line += piece;
      if (line.trim()) yield JSON.parse(line);
      line = "";
    }
    line += rest;
  }
  // Longhaul ends every line, so what is left was cut short by a kill.
}

export class Longhaul {
  constructor(private readonly options: Options) {}

  /** Starts a run, and follows it until its turn ends or stops. */
  run(task: string, attendant: Attendant = {}): Promise<Ending> {
    return this.attend(["run", "-"], task, attendant);
  }

  /** Continues a stopped run, beginning with its open questions. */
  resume(run: string, attendant: Attendant = {}): Promise<Ending> {
    return this.attend(["resume", run], "", attendant);
  }

  /** The workspace's runs, newest first. */
  runs(): Promise<Run[]> {
    return this.query(["runs"]);
  }

  /** A run's open questions, oldest first. */
  questions(run: string): Promise<Question[]> {
    return this.query(["questions", run]);
  }

  /** Uses the command and not SIGINT, which Windows lacks. Returns false if the turn was already over. */
  async cancel(run: string): Promise<boolean> {
    return (await this.query<{ cancelled: boolean }>(["cancel", run])).cancelled;
  }

  /** Away from a terminal, Longhaul exits at a question. Each answer therefore starts another process. */
  private async attend(command: string[], input: string, attendant: Attendant): Promise<Ending> {
    const { signal } = attendant;
    signal?.throwIfAborted();
    let ending = await this.follow(command, input, attendant);
    while (ending.status === "waiting") {
      const { run } = ending;
      const [question] = await this.questions(run);
      const answer = question && (await unlessAborted(signal, async () => attendant.answer?.(question)));
      if (signal?.aborted) {
        await this.cancel(run);
        return { run, status: "cancelled", result: "" };
      }
      if (!question || answer === undefined) break;
      ending = await this.follow(["answer", run, "-", "--to", String(question.seq)], answer, attendant);
    }
    return ending;
  }

  /** Follows one process. */
  private async follow(command: string[], input: string, attendant: Attendant): Promise<Ending> {
    const { signal } = attendant;
    let run: string | undefined;
    let ending: Ending | undefined;
    let cancelling: Promise<unknown> | undefined;
    // Until its first event the process may not hold the run, and a cancel would miss it.
    const cancelIfAsked = () => {
      if (!signal?.aborted || run === undefined) return;
      cancelling ??= this.cancel(run).catch((error: Error) =>
        attendant.onEvent?.({ type: "error", run: null, text: `Could not cancel: ${error.message}` }),
      );
    };
    signal?.addEventListener("abort", cancelIfAsked);
    try {
      for await (const value of this.output([...command, ...(this.options.flags ?? [])], input)) {
        const event = value as Event;
        run ??= event.run ?? undefined;
        if (event.type === "run_finished") ending = event;
        attendant.onEvent?.(event);
        cancelIfAsked();
      }
    } finally {
      signal?.removeEventListener("abort", cancelIfAsked);
      await cancelling;
    }
    if (!ending) throw new Error("Another process drives this run.");
    return ending;
  }

  private async query<T>(command: string[]): Promise<T> {
    let printed: unknown;
    for await (const value of this.output(command, "")) printed = value;
    return printed as T;
  }

  /** What a command prints. Throws if it fails without a `run_finished` to say how the turn ended. */
  private async *output(command: string[], input: string): AsyncGenerator<unknown> {
    const { workspace, binary = "longhaul", env } = this.options;
    // No shell, and text goes to standard input, so that nothing needs quoting and Windows' limit on a command line
    // does not apply. The workspace is not the `cwd`, because Windows would look there first for the program.
    const child = spawn(binary, [...command, "--json", "-C", workspace], { env, windowsHide: true });
    let errors = "";
    const failure = new Promise<string | undefined>((resolve) => {
      child.on("error", (error) => resolve(`Could not start ${binary}: ${error.message}`));
      child.on("close", (code, signal) => {
        if (code === 0) resolve(undefined);
        else resolve(signal ? `Longhaul was ended by ${signal}.` : errors.trim() || `Longhaul exited with ${code}.`);
      });
    });
    child.stderr.setEncoding("utf8").on("data", (text: string) => {
      errors = (errors + text).slice(-KEPT_ERROR_CHARACTERS);
    });
    // A process that exits without reading its input says why itself.
    child.stdin.on("error", () => {}).end(input);

    let last: Event | undefined;
    // If the reader gives up, the pipe is closed, which cancels the turn.
    for await (const value of jsonLines(child.stdout)) {
      last = value as Event;
      if (last.type !== "error" || last.run !== null) yield value;
    }
    const problem = await failure;
    if (problem && last?.type !== "run_finished") throw new Error(last?.type === "error" ? last.text : problem);
  }
}

/** The result of `work`, or `undefined` as soon as `signal` is aborted. */
function unlessAborted<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined);
    if (signal?.aborted) return giveUp();
    signal?.addEventListener("abort", giveUp);
    void work()
      .then(resolve, reject)
      .finally(() => signal?.removeEventListener("abort", giveUp));
  });
}
