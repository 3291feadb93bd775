import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, completed, consoleTest, navLink, openRun } from "./support/console.js";

consoleTest("the dashboard still counts what a deleted run has spent", async ({ page, server, provider }) => {
  // A reply of 20 tokens costs $2.
  const model = { id: "mock", base_url: provider.url, price: { input: 0, output: 100_000 } };
  writeFileSync(join(server.home, "config.yaml"), JSON.stringify({ model }));
  const id = await openRun(page, "Project albatross");
  await provider.reply("Noted.");
  await completed(page);

  const table = page.getByRole("main").getByRole("table");
  await navLink(page, "Dashboard").click();
  const before = await table.innerText();
  assert.match(before, /\$2\.00/);

  await page.goto(`/#/runs/${id}`);
  await button(page, "Run actions").click();
  await page.getByRole("menuitem", { name: "Delete this run" }).click();
  await page.getByText("its cost stays on the dashboard").waitFor();
  await button(page.getByRole("dialog"), "Delete").click();
  await page.getByText("Your runs will appear here.").waitFor();

  await navLink(page, "Dashboard").click();
  assert.equal(await table.innerText(), before);
});
