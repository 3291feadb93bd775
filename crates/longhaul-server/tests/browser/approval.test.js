import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, completed, consoleTest, conversation, navLink, openRun, submitTask } from "./support/console.js";

consoleTest("a change waits with its diff, counts in the inbox, and is made once allowed", async (setup) => {
  const { page, server, provider } = setup;
  const file = join(server.workspace, "plan.txt");
  writeFileSync(file, "Offsite\nCity: Lisbon\n");
  await page.goto("/");
  await submitTask(page, "Move the offsite");
  await provider.reply("", ["edit_file", { path: "plan.txt", edits: [{ old: "Lisbon", new: "杭州" }] }]);

  const card = conversation(page).getByRole("form", { name: "Approval needed · edit_file · plan.txt" });
  await card.waitFor();
  assert.deepEqual(await card.locator(".removed").allTextContents(), ["City: Lisbon"]);
  assert.deepEqual(await card.locator(".added").allTextContents(), ["City: 杭州"]);
  await navLink(page, "Inbox, 1 waiting").waitFor();
  assert.match(await page.title(), /^\(1\) /);
  assert.equal(readFileSync(file, "utf8"), "Offsite\nCity: Lisbon\n");

  await button(card, "Allow").click();
  await provider.reply("It is moved.");
  await completed(page);
  assert.equal(readFileSync(file, "utf8"), "Offsite\nCity: 杭州\n");
  await conversation(page).getByText("Allowed", { exact: true }).waitFor();
  await conversation(page).locator("[data-type=question]", { hasText: "plan.txt" }).waitFor();
  await navLink(page, /^Inbox$/).waitFor();
});

consoleTest("a denial from the inbox writes nothing, and its reason reaches the model", async (setup) => {
  const { page, server, provider } = setup;
  await openRun(page, "Write a note");
  await provider.reply("", ["write_file", { path: "note.txt", content: "A note\n" }]);
  await navLink(page, "Inbox, 1 waiting").click();
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await page.getByLabel("Reason for denying").fill("Not before Friday");
  await button(page, "Deny").click();

  const request = await provider.reply("I will wait.");
  assert.match(JSON.stringify(request.body.messages), /Not before Friday/);
  await page.getByText("Nothing needs you").waitFor();
  assert.ok(!existsSync(join(server.workspace, "note.txt")));
});
