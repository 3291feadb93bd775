import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { button, completed, consoleTest, conversation, submitTask } from "./support/console.js";

const audit = (met) => ["submit_audit", { points: [{ point: "The note is signed", evidence: "Its last line", met }] }];

consoleTest("a run plans first, puts a question aside, is audited, and shows its receipt", async (setup) => {
  const { page, server, provider } = setup;
  await page.goto("/");
  await page.getByText("Goal, agent, models and budget").click();
  await page.getByLabel("Goal", { exact: true }).fill("note.txt is signed");
  await page.getByLabel("Plan first").check();
  await page.getByLabel("I am away").check();
  await page.getByLabel("Approvals").selectOption("auto");
  await submitTask(page, "Write a note");

  await provider.reply("", ["propose_plan", { plan: "1. Write **note.txt**\n2. Sign it <img src=x>" }]);
  const plan = conversation(page).getByRole("form", { name: "propose_plan" });
  await plan.locator("li strong", { hasText: "note.txt" }).waitFor();
  assert.ok(!existsSync(join(server.workspace, "note.txt")));
  await button(plan, "Approve the plan").click();

  await provider.reply("", ["ask_user", { question: "Which paper?" }]);
  await conversation(page).getByText("Put aside", { exact: true }).waitFor();
  await provider.reply("", ["write_file", { path: "note.txt", content: "A note\n" }]);
  for (const met of [false, true]) {
    await provider.reply(met ? "Now it is signed." : "It is finished.");
    await provider.reply("", ["read_file", { paths: ["note.txt"] }]);
    await provider.reply("", audit(met));
  }
  await completed(page);
  const receipt = await page.getByRole("region", { name: "Receipt" }).innerText();
  assert.match(receipt, /Goal\s+note\.txt is signed\s+1 of 1 point met/);
  assert.match(receipt, /Unanswered\s+Which paper\?/);

  // The next task starts without this one's goal and plan.
  await page.goto("/#/");
  await page.getByText("Goal, agent, models and budget").click();
  assert.equal(await page.getByLabel("Goal", { exact: true }).inputValue(), "");
  assert.equal(await page.getByLabel("Plan first").isChecked(), false);
});
