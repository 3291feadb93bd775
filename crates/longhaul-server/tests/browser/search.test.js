import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { api, completed, consoleTest, conversation, openRun } from "./support/console.js";
import { PATIENCE_MS } from "./support/patience.js";

/** Searches for `words`, and gives the rows of the matches in conversations. */
async function search(page, words) {
  await page.goto(`/#/search?${new URLSearchParams({ q: words })}`);
  const hits = page.locator(".list-row:has(.excerpt)");
  await hits.first().waitFor();
  return hits;
}

/** Waits until a mark in `scope` with exactly this text is on the screen, and not scrolled out of any box. */
async function markInView(scope, text) {
  const marks = scope.locator("mark").getByText(text, { exact: true });
  await marks.first().waitFor();
  const isSeen = (all) =>
    all.some((mark) => {
      const { x, y, width, height } = mark.getClientRects()[0];
      return document.elementFromPoint(x + width / 2, y + height / 2) === mark;
    });
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await marks.evaluateAll(isSeen))) assert.ok(Date.now() < deadline, `No marked ${text} is in view.`);
}

const numbered = (count, line) => Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");

consoleTest("a match opens its own call or message, with the word marked and in view", async ({ page, provider }) => {
  // So low that the receipt, which comes late, would push a match out of view.
  await page.setViewportSize({ width: 1360, height: 640 });
  await openRun(page, "Write the notes", { approve: "auto" });
  const long = numbered(200, (number) => (number === 150 ? "这里有保险柜密码" : `line ${number}`));
  await provider.reply(
    "I begin with the **Heron**.",
    ["write_file", { path: "first.txt", content: "nothing" }],
    ["write_file", { path: "second.txt", content: long }],
    ["calculate", { expression: "1234 * 1001" }],
  );
  await provider.reply("All is written.");
  await completed(page);
  const opened = conversation(page).locator(".row:has(details[open])");

  await (await search(page, "保险柜")).getByRole("link").click();
  await markInView(opened, "保险柜");
  assert.match(await opened.locator("summary").innerText(), /second\.txt/);

  await (await search(page, "1235234")).getByRole("link").click();
  await markInView(opened, "1235234");
  assert.match(await opened.locator("summary").innerText(), /calculate/);

  await (await search(page, "ｈｅｒｏｎ")).getByRole("link").click();
  await markInView(conversation(page).locator(".message"), "Heron");
  assert.equal(await opened.count(), 0);
});

consoleTest("a match in the clipped middle of a result is shown", async ({ page, server, provider }) => {
  const special = { 1: "walrus at the top", 9000: "walrus in the middle" };
  const log = numbered(18000, (number) => special[number] ?? `entry ${number}`);
  writeFileSync(join(server.workspace, "log.txt"), log);
  await openRun(page, "Read the log", { approve: "all" });
  await provider.reply("", ["shell", { command: "cat log.txt" }]);
  await provider.reply("It is read.");
  await completed(page);

  const hits = await search(page, "walrus");
  await hits.filter({ hasText: "in the middle" }).getByRole("link").click();
  await markInView(conversation(page).locator("pre", { hasText: "walrus in the middle" }), "walrus");
});

consoleTest("equal matches are listed for each run of each workspace, and partial ones say so", async (setup) => {
  const { page, server, provider } = setup;
  const elsewhere = join(server.workspace, "..", "elsewhere");
  mkdirSync(elsewhere);
  const runs = { Oldest: elsewhere, Older: server.workspace, Newest: server.workspace };
  for (const [task, workspace] of Object.entries(runs)) {
    await openRun(page, task, { workspace });
    await page.getByRole("heading", { name: task }).waitFor();
    await provider.reply("The invoice is paid. 发票已付。");
    await completed(page);
  }

  const hits = await search(page, "invoice");
  for (const name of Object.keys(runs)) await hits.getByRole("link", { name }).waitFor();
  assert.equal(await page.getByText("Partial match").count(), 0);
  await page.getByLabel("Workspace", { exact: true }).selectOption({ label: "elsewhere" });
  await hits.getByRole("link", { name: "Newest" }).waitFor({ state: "hidden" });
  await hits.getByRole("link", { name: "Oldest" }).waitFor();
  assert.equal(await hits.count(), 1);

  await search(page, "发票在哪里");
  await hits.getByText("Partial match").nth(2).waitFor();
  assert.deepEqual(await hits.locator("mark").allInnerTexts(), ["发票", "发票", "发票"]);

  const { items } = await api(page, "GET", "/search?q=invoice");
  assert.equal(items.length, 2, "Without `all`, the API searches the default workspace.");
});

consoleTest("a word is not marked in the middle of another", async ({ page, provider }) => {
  await openRun(page, "Say something");
  await provider.reply("Start the chart of 现代art, a part apart.");
  await completed(page);

  const hits = await search(page, "art");
  assert.equal(await hits.locator("mark").count(), 1);
  await hits.getByRole("link").click();
  await markInView(conversation(page), "art");
  assert.equal(await conversation(page).locator("mark").count(), 1);
});

consoleTest("longer words that hold a word do not hide its own line", async ({ page, provider }) => {
  const line = (number) => (number === 40 ? "modern art" : `${number % 2 ? "start" : "article"} ${number}`);
  await openRun(page, "Say something");
  await provider.reply(numbered(50, line));
  await completed(page);

  const hits = await search(page, "art");
  assert.match(await hits.first().innerText(), /modern art/);
  assert.doesNotMatch(await hits.first().innerText(), /article 38/);
});
