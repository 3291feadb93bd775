import assert from "node:assert/strict";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary, lastMessage, placeTest, said } from "./support/place.js";

async function connect({ workspace, user, env, atEnd }, ...flags) {
  const args = ["mcp", "serve", "-C", workspace, ...flags];
  const transport = new StdioClientTransport({ command: binary, args, env, cwd: user, stderr: "inherit" });
  const client = new Client({ name: "test-agent", version: "1" });
  const faults = [];
  client.onerror = (error) => faults.push(error);
  const closed = new Promise((resolve) => (client.onclose = () => resolve(undefined)));
  atEnd(() => client.close());
  await client.connect(transport);
  const { tools } = await client.listTools();
  return {
    tools,
    close: () => client.close(),
    kill: () => (process.kill(transport.pid, "SIGKILL"), closed),
    /** @returns {Promise<any>} The structured result, with `text` and `isError`. */
    async call(name, values, options) {
      const result = await client.callTool({ name, arguments: values }, undefined, options);
      assert.deepEqual(faults, []);
      return { ...Object(result.structuredContent), text: result.content[0].text, isError: result.isError ?? false };
    },
  };
}

placeTest("each system is a tool, and a short task returns its result", async (place) => {
  const system = { description: "Writes verse.", agents: { poet: { prompt: "You rhyme.", tools: ["read"] } } };
  place.write(join(place.home, "systems/verse.yaml"), JSON.stringify(system));
  const server = await connect(place);
  const systems = (await place.cli("systems")).map(({ name }) => name);
  assert.deepEqual(
    server.tools.map(({ name }) => name).sort(),
    [...systems, "check_run", "send_to_run", "cancel_run"].sort(),
  );
  const verse = server.tools.find(({ name }) => name === "verse");
  assert.match(verse.description, /Writes verse\./);
  assert.deepEqual(verse.inputSchema.required, ["task"]);

  const calling = server.call("verse", { task: "Rhyme with 月" });
  assert.match(said(await place.provider.reply("June.")), /You rhyme\..*Rhyme with 月/);
  const { run, text, next: advice, ...rest } = await calling;
  assert.match(advice, /send_to_run/);
  assert.deepEqual(rest, { status: "completed", result: "June.", steps: 1, questions: [], isError: false });
  assert.ok(text.includes("June.") && text.includes(run), text);
  assert.equal((await place.cli("runs"))[0].id, run);

  const next = server.call("send_to_run", { run, text: "Another" });
  assert.match(said(await place.provider.reply("Spoon.")), /June\..*Another/);
  assert.equal((await next).result, "Spoon.");
});

for (const stop of ["close", "kill"])
  placeTest(`a long task is polled across a ${stop} of the server`, async (place) => {
    const [first, held] = [await connect(place, "--approve", "all"), place.heldCommand()];
    const { run, status } = await first.call("cowork", { task: "Take long", wait_seconds: 0 });
    assert.equal(status, "running");
    await place.provider.reply("", held.call);
    await held.started;
    const polled = await first.call("check_run", { run, wait_seconds: 0 });
    assert.deepEqual([polled.status, polled.steps], ["running", 1]);
    await first[stop]();
    assert.equal((await place.cli("runs"))[0].status, "interrupted");

    const server = await connect(place);
    assert.equal((await server.call("check_run", { run, wait_seconds: 0 })).status, "running");
    const checking = server.call("check_run", { run });
    held.release();
    assert.match(lastMessage(await place.provider.reply("At last.")), /RELEASED/);
    assert.equal((await checking).result, "At last.");
    assert.equal(place.read("starts.txt"), "x\n");
  });

placeTest("a message steers a live run, and answers the agent's question", async (place) => {
  const server = await connect(place);
  const { run } = await server.call("cowork", { task: "Paint it", wait_seconds: 0 });
  const request = await place.provider.next();
  assert.equal((await server.call("send_to_run", { run, text: "Only the door", wait_seconds: 0 })).status, "running");
  request.finish("", ["calculate", { expression: "1 + 1" }]);
  assert.match(said(await place.provider.reply("", ["ask_user", { question: "Which colour?" }])), /Only the door/);
  const waiting = await server.call("check_run", { run });
  assert.deepEqual([waiting.status, waiting.isError, waiting.questions.length], ["waiting", false, 1]);
  for (const shown of [waiting.questions[0], waiting.text]) assert.match(shown, /Which colour\?/);

  const answering = server.call("send_to_run", { run, text: "Teal" });
  assert.match(lastMessage(await place.provider.reply("Painted.")), /Teal/);
  assert.equal((await answering).status, "completed");
});

placeTest("cancel_run ends a command, and a check does not start the run again", async (place) => {
  const [server, held] = [await connect(place, "--approve", "all"), place.heldCommand()];
  const { run } = await server.call("cowork", { task: "Wait", wait_seconds: 0 });
  await place.provider.reply("", held.call);
  await held.started;
  const checking = server.call("check_run", { run, wait_seconds: 3600 });
  assert.equal((await server.call("cancel_run", { run })).status, "cancelled");
  await held.ended;
  assert.equal((await checking).status, "cancelled");
  assert.equal((await server.call("check_run", { run })).status, "cancelled");
  assert.equal(place.provider.requests.length, 1);
});

placeTest("a caller that stops waiting does not stop the run", async (place) => {
  const [server, controller] = [await connect(place), new AbortController()];
  const calling = server.call("cowork", { task: "Think" }, { signal: controller.signal });
  const request = await place.provider.next();
  controller.abort();
  await assert.rejects(calling);
  const [{ id: run }] = await place.cli("runs");
  assert.equal((await server.call("check_run", { run, wait_seconds: 0 })).status, "running");
  request.finish("Thought.");
  assert.equal((await server.call("check_run", { run })).result, "Thought.");
});

placeTest("only a person can approve", async (place) => {
  const server = await connect(place);
  const write = ["write_file", { path: "a.txt", content: "A" }];
  const calling = server.call("cowork", { task: "Write" });
  await place.provider.reply("", write);
  const { run, status, questions } = await calling;
  assert.equal(status, "waiting");
  assert.match(questions[0], /a\.txt/);

  const refusal = await server.call("send_to_run", { run, text: "yes" });
  assert.ok(refusal.isError);
  assert.match(refusal.text, /longhaul answer/);
  assert.equal((await server.call("check_run", { run })).status, "waiting");
  assert.ok((await server.call("cowork", { task: "Write", approve: "all" })).isError);
  assert.ok(!place.has("a.txt"));

  const answering = place.cli("answer", run, "yes");
  await place.provider.reply("Written.");
  await answering;
  assert.equal((await server.call("check_run", { run })).result, "Written.");
  assert.equal(place.read("a.txt"), "A");
});

placeTest("a failed task and bad input are errors that say why", async (place) => {
  const server = await connect(place);
  const calling = server.call("cowork", { task: "Fly" });
  await place.provider.reply("", ["finish", { status: "failed", result: "No wings." }]);
  const { status, isError, result } = await calling;
  assert.deepEqual([status, isError, result], ["failed", true, "No wings."]);

  const refused = async (tool, values, why) => {
    const { isError, text } = await server.call(tool, values);
    assert.ok(isError, text);
    assert.match(text, why);
  };
  await refused("cowork", {}, /task/);
  await refused("cowork", { task: " " }, /empty/);
  await refused("cowork", { task: "Fly", wait_seconds: "soon" }, /wait_seconds|soon/);
  for (const tool of ["check_run", "cancel_run"]) await refused(tool, { run: "ffffffffffff" }, /ffffffffffff/);
  await refused("no_such_system", { task: "Fly" }, /no_such_system/);
  assert.equal((await place.cli("runs")).length, 1);
});

placeTest("the runs of other workspaces are out of reach", async (place) => {
  const running = place.cli("run", "Keep a secret");
  await place.provider.reply("SECRET");
  const { run } = await running;
  const server = await connect({ ...place, workspace: place.user });
  const { isError, text } = await server.call("check_run", { run });
  assert.ok(isError);
  assert.doesNotMatch(text, /SECRET/);
});
