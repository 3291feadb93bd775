import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { api, button, completed, consoleTest, openRun } from "./support/console.js";

const changes = (page) => page.getByRole("tabpanel", { name: "Changes" });
const paths = (scope) => scope.locator(".change .line-title").allInnerTexts();

consoleTest("the changes open as a list, with ignored files and without the user's", async (setup) => {
  const { page, server, provider } = setup;
  writeFileSync(join(server.workspace, ".gitignore"), "dist\n*.log\n");
  writeFileSync(join(server.workspace, "mine.txt"), "before\n");
  await openRun(page, "Build it", { approve: "all" });
  await provider.reply("", ["shell", { command: "mkdir dist; echo built > dist/app.js; echo ok > build.log" }]);
  const next = await provider.next();
  writeFileSync(join(server.workspace, "mine.txt"), "saved between two calls\n");
  next.finish("", ["shell", { command: "echo one > notes.txt; echo two >> notes.txt" }]);
  await provider.reply("It is built.");
  await completed(page);
  writeFileSync(join(server.workspace, "later.txt"), "saved after the run\n");

  await page.getByRole("tab", { name: "Changes" }).click();
  await changes(page).getByText("3 files").waitFor();
  assert.deepEqual(await paths(changes(page)), ["build.log", "dist/app.js", "notes.txt"]);
  assert.equal(await changes(page).locator(".change-total .line-counts").innerText(), "+4");
  assert.equal(await changes(page).locator(".lines").count(), 0);
  await changes(page).getByText("dist/app.js").click();
  await changes(page).getByText("built", { exact: true }).waitFor();
  await button(page, "Unfold or fold all").click();
  await changes(page).getByText("two", { exact: true }).waitFor();
});

consoleTest("what is saved while a job runs is not credited to the run", async ({ page, server, provider }) => {
  writeFileSync(join(server.workspace, "mine.txt"), "before\n");
  const id = await openRun(page, "Serve it", { approve: "all" });
  await provider.reply(
    "",
    ["write_file", { path: "own.txt", content: "own\n" }],
    ["write_file", { path: "shared.txt", content: "own\n" }],
    ["shell", { command: "sleep 600 && make", background: true }],
  );
  await provider.next();
  for (const name of ["mine.txt", "shared.txt"]) writeFileSync(join(server.workspace, name), "saved by the user\n");

  await page.getByRole("tab", { name: "Changes" }).click();
  const heading = page.getByRole("heading", { name: "Changed by this run or by someone else" });
  const doubtful = changes(page).locator("section section", { has: heading });
  await doubtful.waitFor();
  assert.deepEqual(await paths(doubtful), ["mine.txt"]);
  assert.deepEqual(await paths(changes(page)), ["own.txt", "shared.txt", "mine.txt"]);
  const mixed = changes(page).locator(".change", { hasText: "Maybe others too" });
  assert.deepEqual(await mixed.locator(".line-title").allInnerTexts(), ["shared.txt"]);

  // A job outlives its server, unless it is stopped with the run.
  await api(page, "POST", `/runs/${id}/cancel`, {});
  await page.getByText("Stopped", { exact: true }).first().waitFor();
});

consoleTest("an empty list says what is not compared, and when the run has gone on", async ({ page, provider }) => {
  await openRun(page, "Write it", { approve: "all" });
  const first = await provider.next();
  await page.getByRole("tab", { name: "Changes" }).click();
  await changes(page).getByText("No changes found").waitFor();
  assert.match(await changes(page).innerText(), /node_modules and target, are not compared/);

  first.finish("", ["write_file", { path: "a.txt", content: "new\n" }]);
  await provider.next();
  await changes(page).getByText("The run has gone on").waitFor();
  await button(page, "Refresh").click();
  await changes(page).getByText("new", { exact: true }).waitFor();
});
