// A `longhaul serve` process with a home and a workspace of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { PATIENCE_MS } from "./patience.js";

const binary = resolve(
  process.env.LONGHAUL_BINARY || join(import.meta.dirname, "../../../../../target/debug/longhaul"),
);
if (!existsSync(binary)) throw new Error(`There is no ${binary}. Run \`cargo build\`, or set LONGHAUL_BINARY.`);

/** Prepares a server, which `start` then runs. `settings` becomes its `config.yaml`. */
export function createServer(settings) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "longhaul-browser-")));
  const [home, workspace, user, temporary] = ["home", "workspace", "user", "tmp"].map((name) => join(root, name));
  for (const folder of [home, workspace, user, temporary]) mkdirSync(folder, { mode: 0o700 });
  if (settings) writeFileSync(join(home, "config.yaml"), JSON.stringify(settings), { mode: 0o600 });
  const env = { PATH: process.env.PATH, HOME: user, LONGHAUL_HOME: home, TMPDIR: temporary };
  let child, exited;

  const server = {
    home,
    workspace,
    /** More flags for the next `start`. */
    flags: [],
    url: "",
    setupLink: "",
    /** Takes any free port the first time, and the same one after that. */
    async start() {
      const port = server.url ? new URL(server.url).port : "0";
      child = spawn(binary, ["serve", "--json", "--port", port, ...server.flags], { cwd: workspace, env });
      exited = once(child, "exit");
      let errors = "";
      child.stderr.on("data", (text) => (errors += text));
      const [line] = await Promise.race([
        once(createInterface(child.stdout), "line", { signal: AbortSignal.timeout(PATIENCE_MS) }),
        exited.then(() => []),
      ]);
      const started = JSON.parse(line ?? "{}");
      if (!started.url) throw new Error(`The server did not start: ${line ?? ""}\n${errors}`);
      server.url = new URL(started.url).origin;
      server.setupLink = started.setup_link;
    },
    async stop(signal) {
      child?.kill(signal);
      await exited;
    },
    async remove() {
      await server.stop("SIGKILL");
      rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    },
  };
  return server;
}
