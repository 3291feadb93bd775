import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { api, completed, consoleTest, conversation, openRun } from "./support/console.js";

const todo = (text, done = false) => ["todo", { items: [{ text, done }] }];
const panel = (page) => page.getByRole("complementary", { name: "Details" });

/** The part of the side panel that has exactly this heading. */
const part = (page, name) => panel(page).locator("section", { has: page.getByRole("heading", { name, exact: true }) });

/** Starts a run of the system that `definition` describes. */
function openSystem({ page, server }, definition) {
  mkdirSync(join(server.home, "systems"), { recursive: true });
  writeFileSync(join(server.home, "systems", "crew.yaml"), JSON.stringify(definition));
  return openRun(page, "Work as a team", { scenario: "crew", approve: "auto" });
}

consoleTest("each agent keeps its own to-dos", async (setup) => {
  const { page, provider } = setup;
  await openSystem(setup, { agents: { lead: { tools: ["todo", "clerk"] }, clerk: { tools: ["todo"] } } });
  await provider.reply("", todo("Lead the audit"), ["clerk", { task: "Count the coins." }]);
  await provider.reply("", todo("Open the till"));

  await part(page, "To-dos · clerk").getByText("Open the till").waitFor();
  assert.deepEqual(await part(page, "To-dos").getByRole("listitem").allInnerTexts(), ["Lead the audit"]);

  await page.getByRole("tab", { name: "Agents" }).click();
  await page.locator(".node", { hasText: "clerk" }).click();
  await page.getByRole("dialog").getByText("Open the till").waitFor();
});

consoleTest("a rewind takes tasks and agents back, and undoing it restores them", async (setup) => {
  const { page, provider } = setup;
  const id = await openSystem(setup, {
    agents: { lead: { tools: ["todo"] }, writer: { tools: ["todo"] }, editor: { tools: ["todo"] } },
    topology: { kind: "supervisor", lead: "lead", workers: ["writer", "editor"] },
  });
  const tasks = [
    { id: "draft", agent: "writer", task: "Draft it." },
    { id: "edit", agent: "editor", task: "Edit it.", after: ["draft"] },
  ];
  await provider.reply("", ["submit_plan", { tasks }]);
  await provider.reply("", todo("Draft it"));
  await provider.reply("", todo("Draft it", true));
  await provider.reply("The draft.");
  await provider.reply("The edited text.");
  await provider.reply("The final text.");
  await completed(page);
  await page.getByRole("tab", { name: "Agents" }).click();
  const nodes = (status) => page.locator(".node").getByRole("img", { name: status, exact: true });
  await nodes("Done").nth(1).waitFor();

  const { items } = await api(page, "GET", `/runs/${id}/history`);
  const { undo } = await api(page, "POST", `/runs/${id}/rewind`, { to: items.find(({ todos }) => todos).seq + 1 });
  await page.reload();
  await part(page, "To-dos · writer").getByText("0 / 1").waitFor();
  await nodes("In progress").waitFor();
  await page.locator(".node", { hasText: "writer" }).getByRole("img", { name: "Paused" }).waitFor();
  assert.equal(await nodes("Done").count(), 0);
  assert.equal(await page.locator(".lane", { hasText: "editor" }).count(), 0);

  await api(page, "POST", `/runs/${id}/rewind`, { to: undo });
  await page.reload();
  await part(page, "To-dos · writer").getByText("1 / 1").waitFor();
  await nodes("Done").nth(1).waitFor();
});

consoleTest("the agents of a for_each show their items", async ({ page, provider }) => {
  const items = ["apples.csv", "梨.csv"];
  await openRun(page, "Check each file", { approve: "auto" });
  await provider.reply("", ["for_each", { task: `${"Check every row with care. ".repeat(15)}Read {item}.`, items }]);
  await provider.reply("It is sound.");
  await provider.reply("It is sound.");
  await provider.reply("Both are sound.");
  await completed(page);

  for (const item of items) {
    await conversation(page).locator(".speaker", { hasText: item }).first().waitFor();
    await part(page, "Agents").getByText(item).waitFor();
  }
  await page.getByRole("tab", { name: "Agents" }).click();
  for (const item of items) {
    await page.locator(".node", { hasText: item }).waitFor();
    await page.locator(".lane", { hasText: item }).waitFor();
  }
});
