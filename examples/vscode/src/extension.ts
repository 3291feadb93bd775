// The commands, and the dialogs that answer a run's questions.
import * as vscode from "vscode";
import { type Attendant, Longhaul } from "./client";
import type { Ending, Question, Status } from "./events";
import { Transcript, printable } from "./transcript";

const PREVIEW_SCHEME = "longhaul-question";
const FINAL: readonly Status[] = ["completed", "failed", "gave_up"];
const NEEDS = { network: " with the network", no_sandbox: " outside the sandbox", outside: "" };

/** The text of each open preview, by its address. */
const previews = new Map<string, string>();
/** One turn at a time, since there is one output channel. */
let current: AbortController | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const output = vscode.window.createOutputChannel("Longhaul");
  const command = (name: string, action: (longhaul: Longhaul, output: vscode.OutputChannel) => Promise<void>) =>
    vscode.commands.registerCommand(name, async () => {
      try {
        const longhaul = await connect();
        if (longhaul) await action(longhaul, output);
      } catch (error) {
        void vscode.window.showErrorMessage(error instanceof Error ? error.message : String(error));
      }
    });
  context.subscriptions.push(
    output,
    command("longhaul.run", run),
    command("longhaul.resume", resume),
    vscode.commands.registerCommand("longhaul.cancel", () => current?.abort()),
    vscode.workspace.registerTextDocumentContentProvider(PREVIEW_SCHEME, {
      provideTextDocumentContent: (uri) => previews.get(uri.toString()),
    }),
  );
}

export function deactivate(): void {
  current?.abort();
}

async function connect(): Promise<Longhaul | undefined> {
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (folders.length === 0) throw new Error("Open a folder for Longhaul to work in.");
  const folder = folders.length === 1 ? folders[0] : await vscode.window.showWorkspaceFolderPick();
  if (!folder) return undefined;
  const settings = vscode.workspace.getConfiguration("longhaul");
  return new Longhaul({
    workspace: folder.uri.fsPath,
    binary: settings.get<string>("path"),
    flags: settings.get<string[]>("flags"),
  });
}

async function run(longhaul: Longhaul, output: vscode.OutputChannel): Promise<void> {
  const task = await vscode.window.showInputBox({ prompt: "What should Longhaul do?", ignoreFocusOut: true });
  if (task?.trim()) await show(output, (attendant) => longhaul.run(task, attendant));
}

async function resume(longhaul: Longhaul, output: vscode.OutputChannel): Promise<void> {
  const stopped = (await longhaul.runs()).filter(({ status }) => status !== "running" && !FINAL.includes(status));
  if (stopped.length === 0) throw new Error("This folder has no stopped run.");
  const picked = await vscode.window.showQuickPick(
    stopped.map(({ id, task, status }) => ({ id, label: task, description: status })),
  );
  if (picked) await show(output, (attendant) => longhaul.resume(picked.id, attendant));
}

/** Shows a turn in the output channel, with a notification that can cancel it. */
async function show(output: vscode.OutputChannel, start: (attendant: Attendant) => Promise<Ending>): Promise<void> {
  if (current) throw new Error("Longhaul is already at work in this window.");
  const controller = (current = new AbortController());
  const transcript = new Transcript();
  const options = { location: vscode.ProgressLocation.Notification, title: "Longhaul", cancellable: true };
  output.show(true);
  try {
    const { status } = await vscode.window.withProgress(options, (progress, token) => {
      token.onCancellationRequested(() => controller.abort());
      return start({
        signal: controller.signal,
        answer,
        onEvent(event) {
          output.append(transcript.add(event));
          if (event.type === "tool_started") progress.report({ message: event.tool });
        },
      });
    });
    const next = FINAL.includes(status) ? "" : " “Longhaul: Resume a Run” continues it.";
    void vscode.window.showInformationMessage(`Longhaul: ${status.replace("_", " ")}.${next}`);
  } finally {
    current = undefined;
  }
}

async function answer(question: Question): Promise<string | undefined> {
  // The text goes in an editor: a dialog would cut a long command short, and make links of the model's words.
  const isCommand = question.tool === "shell";
  const extension = isCommand ? "sh" : /^@@ /m.test(question.text) ? "diff" : "txt";
  const uri = vscode.Uri.from({ scheme: PREVIEW_SCHEME, path: `/${question.run}-${question.seq}.${extension}` });
  previews.set(uri.toString(), printable(question.text));
  await vscode.window.showTextDocument(uri, { preview: true });
  previews.delete(uri.toString());

  const input = (prompt: string) => vscode.window.showInputBox({ prompt, ignoreFocusOut: true });
  if (question.kind === "ask") return (await input("Your answer to Longhaul's question"))?.trim() || undefined;

  const what = `${question.tool ?? "this stage"}${question.needs ? NEEDS[question.needs] : ""}`;
  const choices = ["Allow", ...(isCommand && !question.needs ? ["Always allow this command"] : []), "Refuse"];
  const choice = await vscode.window.showWarningMessage(`Longhaul: allow ${what}?`, ...choices);
  if (choice === "Refuse") return `no ${(await input("Why not? The agent reads this.")) ?? ""}`;
  return choice && (choice === "Allow" ? "yes" : "always");
}
