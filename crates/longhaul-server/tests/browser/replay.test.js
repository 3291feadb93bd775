import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { api, assertShownOnce, button, completed, consoleTest, conversation, openRun } from "./support/console.js";

consoleTest("a replay plays and seeks without a model request or a tool call", async ({ page, server, provider }) => {
  const id = await openRun(page, "Leave a note", { approve: "auto" });
  await provider.reply("First I write.", ["write_file", { path: "note.txt", content: "A note\n" }]);
  await provider.reply("The note is there.");
  await completed(page);
  const before = await api(page, "GET", `/runs/${id}`);
  rmSync(join(server.workspace, "note.txt"));
  const writes = [];
  page.on("request", (request) => request.method() !== "GET" && writes.push(request.url()));

  await page.getByRole("tab", { name: "Replay" }).click();
  await page.getByLabel("Speed").selectOption("16");
  await completed(page);
  await assertShownOnce(page, "Leave a note", "First I write.", "write_file", "The note is there.");

  await button(page, "Play").waitFor();
  await page.getByRole("slider", { name: "Position" }).press("Home");
  await conversation(page).getByText("First I write.").waitFor({ state: "hidden" });
  await button(page, "Play").click();
  await completed(page);
  await assertShownOnce(page, "Leave a note", "First I write.", "write_file", "The note is there.");

  assert.equal(provider.requests.length, 2);
  assert.deepEqual(writes, []);
  assert.ok(!existsSync(join(server.workspace, "note.txt")));
  assert.deepEqual(await api(page, "GET", `/runs/${id}`), before);
});
