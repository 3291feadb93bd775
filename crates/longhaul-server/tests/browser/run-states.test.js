import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { api, button, completed, consoleTest, conversation, openRun } from "./support/console.js";

const MEMBER = { name: "bo", password: "another long password" };
const write = (path) => ["write_file", { path, content: "A note\n" }];
const sum = ["calculate", { expression: "1 + 1" }];
const TERMINAL_ADVICE = /longhaul [a-z]| --[a-z]|os error/;

consoleTest("a stopped run puts its approval away until it is resumed", async ({ page, provider }) => {
  await openRun(page, "Write a note");
  await provider.reply("", write("note.txt"));
  await button(page, "Allow").waitFor();
  await button(page, "Stop").click();
  await page.getByText("This run was stopped").waitFor();
  await conversation(page).getByText("Not answered").waitFor();
  assert.equal(await button(page, "Allow").count(), 0);
  await page.getByPlaceholder("Send a message to carry on").waitFor();

  await button(page, "Resume").click();
  await button(page, "Allow").click();
  await provider.reply("It is written.");
  await completed(page);
});

consoleTest("only a call that has failed reads as failed", async ({ page, provider }) => {
  const row = (path) => conversation(page).locator("[data-type^=tool_] summary", { hasText: path });
  await openRun(page, "Write notes");
  await provider.reply("", write("denied.txt"));
  await button(page, "Deny").click();
  await row("denied.txt").getByText("Refused · By you").waitFor();

  await provider.reply("", write("../outside.txt"), ["read_file", { paths: ["missing.txt"] }], write("later.txt"));
  await row("outside.txt").getByText("Refused · Out of bounds").waitFor();
  await row("missing.txt").getByText("Failed").waitFor();

  await button(page, "Allow").waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill("Leave it");
  await button(page, "Send").click();
  await row("sent a message first").getByText("Not run", { exact: true }).waitFor();
});

consoleTest("a fork leads back to its source, and has nothing to undo", async ({ page, provider }) => {
  const source = await openRun(page, "Add up");
  await provider.reply("", sum);
  await provider.reply("It is two.");
  await completed(page);
  const { items } = await api(page, "GET", `/runs/${source}/history`);

  for (const at of [items.findLast(({ type }) => type === "message").seq, undefined]) {
    const { run_id } = await api(page, "POST", `/runs/${source}/fork`, { at });
    await page.goto(`/#/runs/${run_id}`);
    const link = conversation(page).getByRole("link", { name: "Forked here from another run" });
    await link.waitFor();
    if (at) await page.getByText("This run stands in the middle of a turn").waitFor();
    assert.doesNotMatch(await conversation(page).innerText(), /Rewound|Undo|paused/);
    await link.click();
    await page.waitForURL(new RegExp(source));
    await link.waitFor({ state: "detached" });
  }
});

consoleTest("a fork at an open approval has that card alone, and goes on once allowed", async ({ page, provider }) => {
  const source = await openRun(page, "Write a note");
  await provider.reply("", write("note.txt"));
  await button(page, "Allow").waitFor();
  const { run_id } = await api(page, "POST", `/runs/${source}/fork`, {});
  await page.goto(`/#/runs/${run_id}`);
  await conversation(page).getByRole("link", { name: "Forked here from another run" }).waitFor();
  await button(page, "Allow").waitFor();
  assert.equal(await button(page, "Resume").count(), 0);

  await button(page, "Allow").click();
  await provider.reply("It is written.");
  await completed(page);
});

consoleTest("a turn's budget is raised from its card, and no message advises a terminal", async (setup) => {
  const { page, provider } = setup;
  await openRun(page, "Add up", { budget: { requests: 1 } });
  await provider.reply("", sum);
  await button(page, "Raise the budget").click();
  const dialog = page.getByRole("dialog");
  assert.equal(await dialog.getByLabel("Requests").inputValue(), "1");

  await dialog.getByLabel("Cost").fill("1");
  await button(dialog, "Resume").click();
  assert.match(await dialog.getByRole("alert").innerText(), /price of mock is unknown\. Limit tokens instead/);
  await dialog.getByLabel("Cost").fill("");
  await dialog.getByLabel("Requests").fill("");
  await button(dialog, "Resume").click();
  await provider.reply("It is two.");
  await completed(page);
  await conversation(page).getByText("The budget of 1 request is used up.").waitFor();
  assert.doesNotMatch(await conversation(page).innerText(), TERMINAL_ADVICE);
});

consoleTest("an agent's own limit is raised in its system", async ({ page, server, provider }) => {
  const folder = join(server.home, "systems", "brief");
  mkdirSync(folder, { recursive: true });
  function allow(requests) {
    const agents = { adder: { prompt: "Add.", tools: ["calculate"], limits: { requests } } };
    writeFileSync(join(folder, "system.yaml"), JSON.stringify({ name: "brief", entry: "adder", agents }));
  }
  allow(1);
  await openRun(page, "Add up", { scenario: "brief" });
  await provider.reply("", sum);
  await page.getByRole("link", { name: "Edit the system" }).waitFor();
  assert.equal(await button(page, "Raise the budget").count(), 0);
  assert.doesNotMatch(await conversation(page).innerText(), TERMINAL_ADVICE);

  allow(5);
  await button(page, "Resume").click();
  await provider.reply("It is two.");
  await completed(page);
});

consoleTest("a run that the month's budget stops waits for the admin to raise it", async (setup) => {
  const { page, provider, newPage } = setup;
  await api(page, "POST", "/users", { ...MEMBER, server_keys: true, budget: { tokens: 10 } });
  const member = await newPage();
  await api(member, "POST", "/login", MEMBER);
  await openRun(member, "Add up");
  await provider.reply("", sum);
  await member.getByText("Only the server’s admin can raise it, under Settings → Users.").waitFor();
  assert.equal(await member.locator(".stopped").getByRole("button").count(), 0);

  await page.goto("/#/settings/users");
  await page.getByText("Budget used up").waitFor();
  await button(page, "Edit").click();
  await page.getByRole("dialog").getByLabel("Tokens").fill("1000000");
  await button(page, "Save").click();
  await button(member, "Resume").click();
  await provider.reply("It is two.");
  await completed(member);
});

consoleTest("a member's budget in dollars asks for a model that has a price", async ({ page, provider, newPage }) => {
  const { id } = await api(page, "POST", "/users", { ...MEMBER, server_keys: true, budget: { cost: 5 } });
  const member = await newPage();
  await api(member, "POST", "/login", MEMBER);
  await openRun(member, "Say hello");
  await button(member, "Choose another model").waitFor();
  assert.doesNotMatch(await conversation(member).innerText(), /has room/);

  await api(page, "PATCH", `/users/${id}`, { budget: { tokens: 1_000_000 } });
  await button(member, "Resume").click();
  await provider.reply("Hello.");
  await completed(member);
});

consoleTest("the user's own command is never reworded", async ({ page, provider }) => {
  const until = "echo 'Gone (os error 2). See `longhaul trust`.'";
  await openRun(page, "Say hello", { approve: "all", settings: { until } });
  await provider.reply("Hello.");
  await completed(page);
  assert.ok((await conversation(page).innerText()).includes(`Checking: ${until}`));
});

consoleTest("an approved plan has one row", async ({ page, provider }) => {
  await openRun(page, "Write a note", { plan: true });
  await provider.reply("", ["propose_plan", { plan: "# Steps\nWrite it" }]);
  await button(page, "Approve the plan").click();
  await provider.reply("There is nothing to write.");
  await completed(page);
  assert.deepEqual((await conversation(page).innerText()).match(/.*Write it/g), ["Steps Write it"]);
});
