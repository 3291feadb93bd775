import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { binary, lastMessage, placeTest, said } from "../../../crates/longhaul/tests/clients/support/place.js";
import { Longhaul, jsonLines } from "../out/client.js";
import { Transcript, printable } from "../out/transcript.js";

const client = ({ workspace, env }, ...flags) => new Longhaul({ binary, workspace, env, flags });
const write = (path, content) => ["write_file", { path, content }];

test("lines survive a split at any byte, and a line that was cut short is dropped", async () => {
  const values = [{ text: "行稳 🐢\u2028致远\n" }, { text: "é" }];
  const bytes = Buffer.from(`${JSON.stringify(values[0])}\r\n\n${JSON.stringify(values[1])}\n{"text": "cu`);
  const splits = [...bytes.keys()].map((at) => [bytes.subarray(0, at), bytes.subarray(at)]);
  for (const chunks of [...splits, [...bytes].map((byte) => Buffer.of(byte))]) {
    const parsed = [];
    for await (const value of jsonLines(chunks)) parsed.push(value);
    assert.deepEqual(parsed, values);
  }
});

test("the transcript repairs missed deltas, and shows what would disguise a command", () => {
  const transcript = new Transcript();
  const events = [
    { type: "delta", attempt: "1", text: "One " },
    { type: "delta", attempt: "1", text: "below", instance: "3-0" },
    { type: "delta", attempt: "1", text: "three" },
    { type: "message", role: "assistant", text: "One two three" },
    { type: "checkpoint", text: "not shown" },
  ];
  assert.equal(events.map((event) => transcript.add(event)).join(""), "One three\nOne two three\n");
  assert.equal(printable("ls\r\n\trm\u202e\r\x1b"), "ls\n\trm\\u{202e}\\u{d}\\u{1b}");
});

placeTest("a reply is shown while it arrives, and only once", async (place) => {
  const transcript = new Transcript();
  let [shown, request] = ["", undefined];
  const turn = client(place).run("Greet me", {
    onEvent(event) {
      shown += transcript.add(event);
      if (event.type === "delta" && event.text === "你好") request.finish(", world.");
    },
  });
  (request = await place.provider.next()).say("你好");
  assert.equal((await turn).result, "你好, world.");
  assert.equal(shown, "> Greet me\n你好, world.\n[completed]\n");
});

placeTest("a task arrives whole, though it is too long for a command line and looks like a flag", async (place) => {
  const task = `--help "quoted" $HOME %PATH% & ${"长 word\n".repeat(4000)}end`;
  const messages = [];
  const turn = client(place).run(task, { onEvent: (event) => event.role === "user" && messages.push(event.text) });
  await place.provider.reply("Done.");
  assert.equal((await turn).status, "completed");
  assert.deepEqual(messages, [task]);
});

placeTest("approvals show the diff or the command, and a question takes any text", async (place) => {
  const answers = ["yes", "no Leave the 旧 file", "--blue"];
  const asked = [];
  const turn = client(place).run("Tidy up", { answer: async (question) => answers[asked.push(question) - 1] });
  await place.provider.reply("", write("new.txt", "fresh\n"));
  await place.provider.reply("", ["shell", { command: "rm new.txt" }]);
  assert.match(lastMessage(await place.provider.reply("", ["ask_user", { question: "Colour?" }])), /Leave the 旧 file/);
  assert.match(lastMessage(await place.provider.reply("Tidy.")), /--blue/);

  assert.equal((await turn).result, "Tidy.");
  assert.equal(place.read("new.txt"), "fresh\n");
  assert.deepEqual(
    asked.map(({ kind }) => kind),
    ["approval", "approval", "ask"],
  );
  assert.match(asked[0].text, /^@@ .*\n\+fresh$/m);
  assert.match(asked[1].text, /rm new\.txt/);
  assert.equal(asked[2].text, "Colour?");
});

placeTest("a dismissed question stays open, and is asked again on resume", async (place) => {
  const turn = client(place).run("Write a note", { answer: async () => undefined });
  await place.provider.reply("", write("note.txt", "hi"));
  const { run, status } = await turn;
  assert.equal(status, "waiting");
  assert.ok(!place.has("note.txt"));
  const [listed] = await client(place).runs();
  assert.deepEqual([listed.id, listed.task, listed.status], [run, "Write a note", "waiting"]);

  const resumed = client(place).resume(run, { answer: async () => "yes" });
  await place.provider.reply("Written.");
  assert.equal((await resumed).status, "completed");
  assert.equal(place.read("note.txt"), "hi");
});

placeTest("cancel ends a command, and resume goes on", async (place) => {
  const [longhaul, controller, held] = [client(place, "--approve=all"), new AbortController(), place.heldCommand()];
  const turn = longhaul.run("Wait", { signal: controller.signal });
  await place.provider.reply("", held.call);
  await held.started;
  controller.abort();
  const { run, status } = await turn;
  assert.equal(status, "cancelled");
  await held.ended;

  const resumed = longhaul.resume(run);
  assert.match(said(await place.provider.reply("Back.")), /hold\.sh/);
  assert.equal((await resumed).result, "Back.");
});

placeTest("a cancel that comes before the run has an id is not lost", async (place) => {
  const controller = new AbortController();
  const turn = client(place).run("Wait", { signal: controller.signal });
  controller.abort();
  assert.equal((await turn).status, "cancelled");
});

placeTest("cancel does not wait for an open dialog", async (place) => {
  const [longhaul, controller] = [client(place), new AbortController()];
  const answer = () => new Promise(() => controller.abort());
  const turn = longhaul.run("Write a note", { signal: controller.signal, answer });
  await place.provider.reply("", write("note.txt", "hi"));
  assert.equal((await turn).status, "cancelled");
  assert.equal((await longhaul.runs())[0].status, "cancelled");
  assert.ok(!place.has("note.txt"));
});

placeTest("a failed turn is an ending, and a failed start is an error that says why", async (place) => {
  const turn = client(place).run("Fly");
  await place.provider.reply("", ["finish", { status: "failed", result: "No wings." }]);
  const { status, result } = await turn;
  assert.deepEqual([status, result], ["failed", "No wings."]);

  await assert.rejects(client(place, "--system=nowhere").run("Fly"), /nowhere/);
  await assert.rejects(client(place, "--no-such-flag").run("Fly ".repeat(100_000)), /--no-such-flag/);
  await assert.rejects(client(place).resume("ffffffffffff"), /ffffffffffff/);
  const missing = new Longhaul({ workspace: place.workspace, binary: join(place.workspace, "missing") });
  await assert.rejects(missing.runs(), /Could not start .*missing/);
});
