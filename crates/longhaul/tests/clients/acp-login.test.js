import assert from "node:assert/strict";
import { editorTest } from "./support/editor.js";
import { Arrivals, binary } from "./support/place.js";

const AUTH_REQUIRED = -32000;
// Node cannot make a terminal by itself.
const IN_TERMINAL = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

/** The ways to log in that an editor with these capabilities is offered. */
async function methodsFor(editor, clientCapabilities) {
  return (await editor.agent.request("initialize", { protocolVersion: 1, clientCapabilities })).authMethods;
}

/** Starts Longhaul in a terminal, as an editor does for a login. */
function openTerminal(place, words) {
  const { child, exited } = place.spawn("python3", ["-c", IN_TERMINAL, binary, ...words]);
  const screens = new Arrivals();
  child.stdout.setEncoding("utf8").on("data", (text) => screens.add((screens.all.at(-1) ?? "") + text));
  child.stdin.on("error", () => {});
  return {
    exited,
    type: (text) => child.stdin.write(text),
    sees: (text) => screens.first((screen) => screen.includes(text)),
  };
}

/** Chooses the place's provider with the key `typed-key`, and returns the exit code. */
async function chooseProvider(place, words) {
  const terminal = openTerminal(place, words);
  const menu = await terminal.sees("Number or name:");
  terminal.type(`${menu.match(/(\d+) +another OpenAI-compatible/)[1]}\n`);
  await terminal.sees("Base URL");
  terminal.type(`${place.provider.url}\n`);
  await terminal.sees("Model:");
  terminal.type("chosen\n");
  await terminal.sees("API key");
  // Turning the echo off discards what has been typed until then.
  const typing = setInterval(() => terminal.type("typed-key\n"), 100);
  place.atEnd(() => clearInterval(typing));
  return (await terminal.exited).code;
}

editorTest("only an editor that can open a terminal is offered the set-up", async (_, start) => {
  assert.deepEqual((await start()).greeting.authMethods, []);
  for (const capabilities of [{ auth: { terminal: true } }, { _meta: { "terminal-auth": true } }]) {
    const [method] = await methodsFor(await start(), capabilities);
    assert.equal(method.type, "terminal");
  }
});

editorTest("a new user sets a model up from the editor, and works on without a restart", async (place, start) => {
  place.configure({});
  const editor = await start("--approve", "auto");
  const [{ args }] = await methodsFor(editor, { auth: { terminal: true } });
  await assert.rejects(editor.open(), { code: AUTH_REQUIRED, message: /No model is set up/ });

  const left = openTerminal(place, ["acp", "--approve", "auto", ...args]);
  await left.sees("Number or name:");
  left.type("\x04");
  assert.equal((await left.exited).code, 1);

  assert.equal(await chooseProvider(place, ["acp", "--approve", "auto", ...args]), 0);
  const turn = editor.prompt(await editor.open(), "Hello");
  const request = await place.provider.reply("Ready.");
  assert.equal(await turn, "end_turn");
  assert.equal(request.body.model, "chosen");
});

editorTest("a missing key asks for the set-up, which puts the earlier model aside", async (place, start) => {
  place.configure({ model: { id: "earlier", base_url: place.provider.url, key_env: "UNSET_KEY" } });
  const editor = await start();
  const [{ args }] = await methodsFor(editor, { auth: { terminal: true } });
  const session = await editor.open();
  await assert.rejects(editor.prompt(session, "Hello"), { code: AUTH_REQUIRED, message: /needs a key/ });
  await assert.rejects(editor.prompt(session, { type: "audio", mimeType: "audio/wav", data: "" }), { code: -32602 });

  // As the registry has it, the method's arguments are the only ones.
  assert.equal(await chooseProvider(place, args), 0);
  const saved = JSON.parse(place.read(`${place.home}/config.yaml`));
  assert.deepEqual(saved.model, { id: "chosen", base_url: place.provider.url, api_key: "typed-key" });
  assert.deepEqual(Object.values(saved.providers), [
    { id: "earlier", base_url: place.provider.url, key_env: "UNSET_KEY" },
  ]);
  const turn = editor.prompt(session, "Hello");
  await place.provider.reply("Ready.");
  assert.equal(await turn, "end_turn");
});
