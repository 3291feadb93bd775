// @ts-check
// Sets each test up with a home, a workspace and a provider of its own.
import { execFile, execFileSync, spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import * as fs from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { MAX_TEST_MS, PATIENCE_MS } from "../../../../longhaul-server/tests/browser/support/patience.js";
import { startProvider } from "../../../../longhaul-server/tests/browser/support/provider.js";

export const binary = resolve(
  process.env.LONGHAUL_BINARY || join(import.meta.dirname, "../../../../../target/debug/longhaul"),
);
if (!fs.existsSync(binary)) throw new Error(`There is no ${binary}. Run \`cargo build\`, or set LONGHAUL_BINARY.`);

/** All that a request to the provider told the model, and the newest part of it. */
export const said = (request) => JSON.stringify(request.body.messages);
export const lastMessage = (request) => JSON.stringify(request.body.messages.at(-1));

/** Things in the order of their arrival, which a test can wait for. */
export class Arrivals {
  all = [];
  #news = new EventEmitter();

  add(item) {
    this.all.push(item);
    this.#news.emit("item");
  }

  /** The first that fits, whether it has come or is still to come. */
  async first(fits) {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (!this.all.some(fits))
      await once(this.#news, "item", { signal }).catch(() => {
        throw new Error(`Nothing fits ${fits} in ${JSON.stringify(this.all)}`);
      });
    return this.all.find(fits);
  }
}

async function createPlace() {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "longhaul-clients-")));
  const [home, workspace, user, temporary] = ["home", "work 区", "user", "tmp"].map((name) => join(root, name));
  for (const folder of [home, workspace, user, temporary]) fs.mkdirSync(folder, { mode: 0o700 });
  const env = { PATH: process.env.PATH, HOME: user, LONGHAUL_HOME: home, TMPDIR: temporary };
  const provider = await startProvider();
  const cleanUps = [];

  const place = {
    root,
    home,
    workspace,
    user,
    env,
    provider,
    /** Paths are from the workspace, unless they are absolute. */
    has: (path) => fs.existsSync(resolve(workspace, path)),
    read: (path) => fs.readFileSync(resolve(workspace, path), "utf8"),
    write(path, content) {
      fs.mkdirSync(dirname(resolve(workspace, path)), { recursive: true });
      fs.writeFileSync(resolve(workspace, path), content, { mode: 0o600 });
    },
    configure: (settings) => place.write(join(home, "config.yaml"), JSON.stringify(settings)),
    /** What a command prints with `--json`. */
    async cli(...words) {
      const { stdout } = await promisify(execFile)(binary, [...words, "--json"], { cwd: workspace, env });
      return JSON.parse(stdout.trimEnd().split("\n").at(-1));
    },
    /** Starts a process outside the workspace. It is killed with the test, if it is still there. */
    spawn(program, words) {
      const child = spawn(program, words, { cwd: user, env });
      let errors = "";
      child.stderr.setEncoding("utf8").on("data", (text) => (errors += text));
      const exited = once(child, "close").then(([code, signal]) => ({ code, signal, errors }));
      place.atEnd(() => (child.kill("SIGKILL"), exited));
      return { child, exited };
    },
    /**
     * A `shell` call that runs until it is released, and adds a line to `starts.txt` each time that it starts. It holds
     * a named pipe, so that its start and its end can be seen from outside the sandbox.
     */
    heldCommand() {
      const [pipe, hold] = [join(workspace, "pipe"), join(workspace, "hold")];
      execFileSync("mkfifo", [pipe]);
      place.write(hold, "");
      const script = "echo x >>starts.txt; exec 3>pipe; echo up >&3; while [ -e hold ]; do sleep 0.05; done";
      place.write("hold.sh", `${script}; echo RELEASED`);
      const fd = fs.openSync(pipe, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
      const reader = new Socket({ fd, writable: false });
      place.atEnd(() => reader.destroy());
      return {
        call: ["shell", { command: "sh hold.sh" }],
        started: once(reader, "data"),
        ended: once(reader, "end"),
        release: () => fs.rmSync(hold),
      };
    },
    atEnd: (cleanUp) => cleanUps.push(cleanUp),
    async remove() {
      for (const cleanUp of cleanUps.reverse()) await cleanUp();
      provider.close();
      fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  place.configure({ model: { id: "mock", base_url: provider.url } });
  return place;
}

/**
 * A test whose `body` gets a place. The provider is its default model.
 * @param {string} name
 * @param {(place: Awaited<ReturnType<typeof createPlace>>) => Promise<void>} body
 */
export function placeTest(name, body) {
  test(name, { timeout: MAX_TEST_MS }, async (t) => {
    const place = await createPlace();
    t.after(place.remove);
    await body(place);
  });
}
