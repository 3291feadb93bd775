// `mla-agent`, driven as InfiAgent's editor plug-ins drive it. The library here is written for these tests.
import assert from "node:assert/strict";
import { mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { Arrivals, binary, lastMessage, placeTest, said } from "./support/place.js";

const finalOutput = (output, status = "success") => ["final_output", { task_id: "t", status, output }];
const fileWrite = (path, content) => ["file_write", { path, content }];

function agent(name, level, available_tools) {
  const prompts = { agent_responsibility: `You are the ${name}.`, agent_workflow: "Work, then report." };
  const parameters = { type: "object", properties: { task_input: { type: "string" } }, required: ["task_input"] };
  return { [name]: { level, type: "llm_call_agent", name, description: name, available_tools, prompts, parameters } };
}

/** Declares one of InfiAgent's built-in tools, with arguments that are all text. */
function tool(name, ...names) {
  const parameters = { type: "object", properties: Object.fromEntries(names.map((key) => [key, { type: "string" }])) };
  return { [name]: { level: 0, type: "tool_call_agent", name, description: name, parameters } };
}

/** Puts the link on the `PATH`, and a library in the data root, as `Office` and under the default name. */
function install(place, dataRoot = join(place.user, "mla_v3")) {
  const bin = join(place.root, "bin");
  mkdirSync(bin);
  symlinkSync(binary, join(bin, "mla-agent"));
  place.env.PATH = `${bin}${delimiter}${place.env.PATH}`;
  const tools = {
    ...tool("file_write", "path", "content"),
    ...tool("execute_command", "command"),
    ...tool("human_in_loop", "hil_id", "instruction"),
    ...tool("final_output", "task_id", "status", "output"),
    ...agent("alpha_agent", 3, ["clerk", "file_write", "execute_command", "human_in_loop", "final_output"]),
    ...agent("clerk", 1, ["file_write", "abacus", "final_output"]),
  };
  for (const name of ["Office", "Researcher"])
    place.write(join(dataRoot, "agent_library", name, "level_3_agents.yaml"), JSON.stringify({ tools }));
}

/** Starts a process, whose standard input stays open. Every line of its output must be an event. */
function launch(place, program, words) {
  const { child, exited } = place.spawn(program, words);
  const events = new Arrivals();
  createInterface(child.stdout).on("line", (line) => events.add(JSON.parse(line)));
  return {
    child,
    exited,
    events,
    all: (type) => events.all.filter((event) => event.type === type),
    first: (type) => events.first((event) => event.type === type),
    send: (message) => child.stdin.write(`${JSON.stringify(message)}\n`),
    /** The exit code, the status in `end`, which must come last, and the summary in `result`. */
    async outcome() {
      const { code, errors } = await exited;
      const end = events.all.at(-1);
      assert.equal(end?.type, "end", `${JSON.stringify(events.all)}\n${errors}`);
      return [code, end.status, events.all.find(({ type }) => type === "result")?.summary];
    },
  };
}

const flagsFor = (place, input) => ["--task_id", place.workspace, "--user_input", input, "--jsonl"];
const start = (place, input, ...more) => launch(place, "mla-agent", [...flagsFor(place, input), ...more]);
const office = (place, input, ...more) => start(place, input, "--agent_system", "Office", ...more);

placeTest("three flags are enough: it starts, streams, works unasked and ends", async (place) => {
  install(place);
  const mla = start(place, "编写单元测试");
  await place.provider.reply("", fileWrite("test.txt", "ok"));
  const request = await place.provider.next();
  request.say("写好");
  await mla.events.first(({ type, text }) => type === "token" && text === "写好");
  request.finish("了。", finalOutput("写好了。"));
  assert.deepEqual(await mla.outcome(), [0, "ok", "写好了。"]);
  assert.equal(place.read("test.txt"), "ok");

  const [first] = mla.events.all;
  assert.deepEqual([first.type, first.project, first.task], ["start", place.workspace, "编写单元测试"]);
  assert.ok(first.call_id && first.agent);
  const [progress, result, end] = await Promise.all(["progress", "result", "end"].map(mla.first));
  for (const event of [progress, result, end]) assert.equal(event.call_id, first.call_id);
  assert.ok(progress.phase && progress.pct >= 0 && progress.pct <= 100 && end.duration_ms >= 0);
  assert.equal(result.ok, true);
  assert.ok(mla.all("token").every(({ text }) => typeof text === "string"));
  assert.deepEqual(mla.all("error"), []);
});

placeTest("a library's agents delegate, with its own tool names", async (place) => {
  install(place);
  const mla = office(place, "File it");
  assert.match(said(await place.provider.reply("", ["clerk", { task_id: "t", task_input: "Write a.txt" }])), /alpha/);
  assert.match(said(await place.provider.reply("", fileWrite("a.txt", "A"))), /You are the clerk.*Write a\.txt/);
  await place.provider.reply("", finalOutput("Clerk is done."));
  assert.match(lastMessage(await place.provider.reply("", finalOutput("Filed."))), /Clerk is done/);
  assert.deepEqual(await mla.outcome(), [0, "ok", "Filed."]);
  assert.equal(place.read("a.txt"), "A");

  assert.equal((await mla.first("start")).agent, "alpha_agent");
  assert.deepEqual(
    mla.all("agent_start").map(({ agent }) => agent),
    ["alpha_agent", "clerk"],
  );
  assert.equal(mla.all("agent_end").length, 2);
  const call = mla.all("tool_call").find((event) => event.arguments.path === "a.txt");
  assert.equal(call.name, call.tool_name);
  assert.equal(mla.all("tool_result").find(({ name }) => name === call.name).status, "success");
  assert.equal(mla.all("warn").filter(({ text }) => text.includes("abacus")).length, 1);
});

placeTest("`longhaul mla` takes an agent's name, a new folder, and another data root with its model", async (place) => {
  const root = (place.env.MLA_USER_DATA_ROOT = join(place.root, "data"));
  install(place, root);
  place.configure({});
  const models = { base_url: place.provider.url, api_key: "key-of-the-old-config", models: ["openai/acme/large"] };
  place.write(join(root, "config/llm_config.yaml"), JSON.stringify(models));
  const flags = ["--agent_system", "Office", "--agent_name", "clerk", "--direct-tools", "--config-file", "unread"];
  const mla = launch(place, binary, ["mla", ...flagsFor({ workspace: join(place.workspace, "new") }, "Go"), ...flags]);
  const request = await place.provider.reply("", fileWrite("a.txt", "A"));
  assert.match(said(request), /You are the clerk/);
  assert.deepEqual([request.body.model, request.headers.authorization], ["acme/large", `Bearer ${models.api_key}`]);
  await place.provider.reply("", finalOutput("Done."));
  assert.deepEqual(await mla.outcome(), [0, "ok", "Done."]);
  assert.equal(place.read("new/a.txt"), "A");
});

placeTest("with no such library, a system of Longhaul's stands in", async (place) => {
  install(place);
  const mla = start(place, "Greet me", "--agent_system", "OpenCowork");
  await place.provider.reply("Hello.");
  assert.deepEqual(await mla.outcome(), [0, "ok", "Hello."]);
  assert.equal((await place.cli("runs"))[0].system, "cowork");
});

placeTest("the same input resumes after kill -9, and repeats nothing", async (place) => {
  install(place);
  const held = place.heldCommand();
  const killed = office(place, "Take long");
  await place.provider.reply("", ["execute_command", { command: "sh hold.sh" }]);
  await held.started;
  killed.child.kill("SIGKILL");
  await killed.exited;
  held.release();

  const mla = office(place, "Take long");
  const request = await place.provider.reply("", finalOutput("At last."));
  assert.match(lastMessage(request), /RELEASED/);
  assert.deepEqual(await mla.outcome(), [0, "ok", "At last."]);
  assert.equal(place.read("starts.txt"), "x\n");
  assert.equal((await place.cli("runs")).length, 1);
});

placeTest("a busy folder exits with 2, Ctrl+C with 130, and --force-new starts afresh", async (place) => {
  install(place);
  const first = office(place, "Take long");
  await place.provider.reply("FIRST ATTEMPT", fileWrite("a.txt", "A"));
  await place.provider.next();
  const second = office(place, "Take long");
  assert.equal((await second.exited).code, 2);
  assert.equal(second.all("error").length, 1);
  first.child.kill("SIGINT");
  assert.deepEqual((await first.outcome()).slice(0, 2), [130, "error"]);

  const mla = office(place, "Take long", "--force-new");
  const { body } = await place.provider.reply("", finalOutput("Afresh."));
  assert.ok(!body.messages.some(({ role }) => role === "assistant"));
  assert.deepEqual(await mla.outcome(), [0, "ok", "Afresh."]);
});

placeTest("a new input in the same folder knows of the earlier task", async (place) => {
  install(place);
  const first = office(place, "Pick a number");
  await place.provider.reply("", finalOutput("I picked 7319."));
  await first.exited;
  const mla = office(place, "Double it");
  assert.match(said(await place.provider.reply("", finalOutput("14638"))), /7319.*Double it/);
  assert.deepEqual(await mla.outcome(), [0, "ok", "14638"]);
});

placeTest("with --auto-mode false, changes are confirmed over standard input", async (place) => {
  install(place);
  const mla = office(place, "Write two notes", "--auto-mode", "false");
  for (const [path, approved] of Object.entries({ "a.txt": true, "b.txt": false })) {
    await place.provider.reply("", fileWrite(path, "text"));
    const asked = await mla.events.first((event) => event.confirm_id && event.arguments.path === path);
    assert.deepEqual([asked.type, asked.task_id], ["tool_confirmation", place.workspace]);
    assert.ok(asked.tool_name && !place.has(path));
    mla.child.stdin.write("not JSON\n");
    mla.send({ type: "tool_confirmation_response", confirm_id: "another", approved: !approved });
    mla.send({ type: "tool_confirmation_response", confirm_id: asked.confirm_id, approved });
  }
  await place.provider.reply("", finalOutput("One note."));
  assert.deepEqual(await mla.outcome(), [0, "ok", "One note."]);
  assert.deepEqual(["a.txt", "b.txt"].filter(place.has), ["a.txt"]);
  assert.equal(mla.all("tool_confirmation").length, 2);
});

placeTest("human_in_loop is answered over standard input, or with `respond`", async (place) => {
  install(place);
  const mla = office(place, "Paint it");
  const ask = (instruction) => ["human_in_loop", { hil_id: "paint", instruction }];
  const asked = (text) => mla.events.first(({ type, message }) => type === "human_in_loop" && message === text);
  await place.provider.reply("", ask("Which colour?"));
  mla.send({ type: "hil_response", hil_id: (await asked("Which colour?")).hil_id, response: "青色" });
  assert.match(lastMessage(await place.provider.reply("", ask("How many coats?"))), /青色/);

  const { hil_id } = await asked("How many coats?");
  const responding = place.spawn("mla-agent", ["respond", hil_id, "Three"]);
  responding.child.stdout.resume();
  assert.equal((await responding.exited).code, 0);
  assert.match(lastMessage(await place.provider.reply("", finalOutput("Painted."))), /Three/);
  assert.deepEqual(await mla.outcome(), [0, "ok", "Painted."]);
});

placeTest("a confirmation that was open at a kill is asked again", async (place) => {
  install(place);
  const killed = office(place, "Write", "--auto-mode", "false");
  await place.provider.reply("", fileWrite("a.txt", "A"));
  await killed.first("tool_confirmation");
  killed.child.kill("SIGKILL");
  await killed.exited;

  const mla = office(place, "Write", "--auto-mode", "false");
  const { confirm_id, arguments: values } = await mla.first("tool_confirmation");
  assert.deepEqual([values.path, place.has("a.txt")], ["a.txt", false]);
  mla.send({ type: "tool_confirmation_response", confirm_id, approved: true });
  await place.provider.reply("", finalOutput("Written."));
  assert.deepEqual(await mla.outcome(), [0, "ok", "Written."]);
  assert.equal(place.read("a.txt"), "A");
});

placeTest("a failed task and a failed start exit with 1, and say why", async (place) => {
  install(place);
  const failed = office(place, "Fly");
  await place.provider.reply("", finalOutput("No wings.", "error"));
  const [code, status, summary] = await failed.outcome();
  assert.deepEqual([code, status, (await failed.first("result")).ok], [1, "error", false]);
  assert.match(summary, /No wings/);

  const refused = async (mla, why) => {
    assert.deepEqual((await mla.outcome()).slice(0, 2), [1, "error"]);
    const { text, message } = await mla.first("error");
    assert.match(message, why);
    assert.equal(text, message);
  };
  await refused(start(place, "Fly", "--agent_system", "Nowhere"), /Nowhere/);
  await refused(office(place, "Fly", "--agent_name", "nobody"), /nobody/);
  place.configure({});
  await refused(start(place, "Fly"), /model/i);
});
