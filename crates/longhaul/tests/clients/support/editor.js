// @ts-check
// An editor's side of `longhaul acp`, on the official SDK.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { PassThrough, Readable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";
import { problemWithMessage } from "./acp-schema.js";
import { Arrivals, binary, placeTest } from "./place.js";

async function connect(place, flags, faults) {
  const { child, exited } = place.spawn(binary, ["acp", ...flags]);
  const [updates, permissions, asked] = [new Arrivals(), new Arrivals(), new Map()];

  // The SDK skips what it cannot parse, so the lines are checked before it gets them.
  const checked = new PassThrough();
  createInterface(child.stdout)
    .on("line", (line) => {
      const problem = line.startsWith("{") ? problemWithMessage(JSON.parse(line), asked) : "It is not JSON";
      if (problem) faults.push(`${line}\n${problem}`);
      checked.write(`${line}\n`);
    })
    .on("close", () => checked.end());
  const toAgent = new WritableStream({
    write(bytes) {
      const { id, method } = JSON.parse(Buffer.from(bytes).toString());
      if (method) asked.set(id, method);
      child.stdin.write(bytes);
    },
  });
  child.stdin.on("error", () => {});

  const { agent } = acp
    .client({ name: "test-editor" })
    .onNotification("session/update", ({ params }) => updates.add({ ...params.update, sessionId: params.sessionId }))
    .onRequest("session/request_permission", ({ params }) => {
      return new Promise((resolve) => {
        const choose = (optionId) => {
          assert.ok(params.options.some((option) => option.optionId === optionId));
          resolve({ outcome: { outcome: "selected", optionId } });
        };
        permissions.add({ ...params, choose, dismiss: () => resolve({ outcome: { outcome: "cancelled" } }) });
      });
    })
    .connect(acp.ndJsonStream(toAgent, /** @type {ReadableStream} */ (Readable.toWeb(checked))));

  let permissionsTaken = 0;
  /** @type {acp.NewSessionRequest} */
  const where = { cwd: place.workspace, mcpServers: [] };
  const ofKind = (kind) => updates.all.filter((update) => update.sessionUpdate === kind);
  return {
    agent,
    child,
    exited,
    updates,
    permissions,
    ofKind,
    greeting: await agent.request("initialize", { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} }),
    open: async (more = {}) => (await agent.request("session/new", { ...where, ...more })).sessionId,
    load: (sessionId) => agent.request("session/load", { ...where, sessionId }),
    /**
     * Returns the reason why the turn stopped.
     * @param {string} sessionId
     * @param {(string | acp.ContentBlock)[]} blocks A string stands for a block of text.
     */
    async prompt(sessionId, ...blocks) {
      /** @type {acp.ContentBlock[]} */
      const prompt = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
      return (await agent.request("session/prompt", { sessionId, prompt })).stopReason;
    },
    nextPermission() {
      const wanted = permissionsTaken++;
      return permissions.first((_, index) => index === wanted);
    },
    text: (kind = "agent_message_chunk") =>
      ofKind(kind)
        .map(({ content }) => content.text)
        .join(""),
    /** The tool calls as an editor shows them by now: each with its updates applied. */
    calls() {
      const calls = new Map();
      for (const update of updates.all.filter(({ toolCallId }) => toolCallId)) {
        const shown = calls.get(update.toolCallId);
        assert.ok(shown || update.sessionUpdate === "tool_call", `${update.toolCallId} was never announced`);
        calls.set(update.toolCallId, { ...shown, ...update });
      }
      return [...calls.values()];
    },
  };
}

/**
 * A test whose `body` gets a place, and a function that starts an agent with some flags. It fails if any message from
 * one does not fit the schema.
 * @param {string} name
 * @param {(place: any, start: (...flags: string[]) => ReturnType<typeof connect>) => Promise<void>} body
 */
export function editorTest(name, body) {
  placeTest(name, async (place) => {
    const faults = [];
    await body(place, (...flags) => connect(place, flags, faults));
    assert.deepEqual(faults, []);
  });
}
