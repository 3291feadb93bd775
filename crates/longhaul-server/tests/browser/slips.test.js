// A slip of the hand or of the network does nothing that the user did not ask for.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { api, button, consoleTest, openRun } from "./support/console.js";

const writing = (path) => ["write_file", { path, content: "A note\n" }];

/** Clicks Allow in `card`, and leaves the pointer there. */
async function allow(card) {
  await button(card, "Allow").click();
  await card.waitFor({ state: "detached" });
}

/** The paths that the open questions are about. */
async function asked(page) {
  const { items } = await api(page, "GET", "/inbox");
  return items.map(({ event }) => /\w+\.txt/.exec(event.text)[0]);
}

/** Collects the bodies of the answers that `page` sends. */
function recordAnswers(page) {
  const answers = [];
  page.on("request", (request) => request.url().endsWith("/answer") && answers.push(request.postDataJSON()));
  return answers;
}

consoleTest("a double click on Allow does not approve the next run's request", async ({ page, server, provider }) => {
  for (const path of ["one.txt", "two.txt"]) {
    await openRun(page, `Write ${path}`);
    await provider.reply("", writing(path));
  }
  await page.goto("/#/inbox");
  const next = page.getByRole("form", { name: "two.txt" });
  await next.waitFor();
  const answers = recordAnswers(page);
  await allow(page.getByRole("form", { name: "one.txt" }));

  // The second half of a slow double click, once the next card's button takes clicks.
  await button(next, "Allow").hover();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await provider.reply("It is written.");
  assert.equal(answers.length, 1);
  assert.deepEqual(await asked(page), ["two.txt"]);
  assert.ok(!existsSync(join(server.workspace, "two.txt")));

  await allow(next);
  await provider.reply("That too.");
  assert.ok(existsSync(join(server.workspace, "two.txt")));
});

consoleTest("a question that has just taken another's place takes no click", async ({ page, provider }) => {
  await page.clock.install();
  await openRun(page, "Write two notes");
  await provider.reply("", writing("one.txt"), writing("two.txt"));
  const answers = recordAnswers(page);
  const first = page.getByRole("form", { name: "one.txt" });
  await button(first, "Allow").hover();
  await page.clock.pauseAt(Date.now() + 5000);
  await button(first, "Allow").click();

  // The page's time moves only in small steps, so the pause cannot be over when the card is first seen.
  const next = button(page.getByRole("form", { name: "two.txt" }), "Allow");
  while (!(await next.isVisible())) await page.clock.runFor(20);
  await next.click({ force: true });
  assert.deepEqual(await asked(page), ["two.txt"]);
  assert.equal(answers.length, 1);
});

consoleTest("replacing a key leaves the default model as it is", async ({ page, server }) => {
  const set = { "model.id": "anthropic:claude-haiku-5-5", "model.base_url": "" };
  for (const name of ["anthropic", "openai"]) set[`providers.${name}.api_key`] = `old-${name}-key-0123456789`;
  await api(page, "PATCH", "/settings", { set });
  const { current } = await api(page, "GET", "/models");
  await page.goto("/#/settings/models");
  const dialog = page.getByRole("dialog");
  for (const name of ["anthropic", "openai"]) {
    await button(page, name).click();
    await dialog.getByLabel("API key").fill(`new-${name}-key-0123456789`);
    await button(dialog, "Save").click();
    await dialog.waitFor({ state: "detached" });
    assert.equal((await api(page, "GET", "/models")).current, current);
    assert.match(readFileSync(join(server.home, "config.yaml"), "utf8"), new RegExp(`new-${name}-key`));
  }

  await button(page, "Add a provider").click();
  await dialog.getByLabel("Provider", { exact: true }).selectOption("anthropic");
  assert.equal(await dialog.getByLabel("Model", { exact: true }).inputValue(), "claude-haiku-5-5");
});

consoleTest("a new MCP server or system cannot take a name that is in use", async ({ page }) => {
  const source = "agents: {clerk: {tools: [read_file]}}";
  await api(page, "PUT", "/mcp/db", { command: "first" });
  await api(page, "PUT", "/scenarios/desk", { source });
  const dialog = page.getByRole("dialog");

  await page.goto("/#/settings/mcp");
  await button(page, "Add a server").click();
  await dialog.getByLabel("Name", { exact: true }).fill("db");
  await dialog.getByLabel("Command", { exact: true }).fill("second");
  await button(dialog, "Save").click();
  await dialog.getByText("The name “db” is in use.").waitFor();
  assert.equal((await api(page, "GET", "/mcp")).items[0].command, "first");

  await page.goto("/#/settings/systems");
  await button(page, "New system").click();
  await dialog.getByLabel("Name", { exact: true }).fill("Desk");
  await button(dialog, "Save").click();
  await dialog.getByText("The name “Desk” is in use.").waitFor();
  assert.equal((await api(page, "GET", "/scenarios/desk")).source, source);
});

consoleTest("a task that is sent again after its answer was lost starts one run", async ({ page }) => {
  await page.goto("/");
  async function loseAnswer(route) {
    await route.fetch();
    await route.abort();
  }
  await page.getByRole("textbox", { name: "Describe the task" }).fill("Pay the invoice");
  await page.route((url) => url.pathname === "/api/runs" && !url.search, loseAnswer, { times: 1 });
  await button(page, "Start run").click();
  await page.locator("form .error").waitFor();
  await button(page, "Start run").click();
  await page.getByRole("heading", { name: "Pay the invoice" }).waitFor();
  assert.equal((await api(page, "GET", "/runs")).items.length, 1);
});
