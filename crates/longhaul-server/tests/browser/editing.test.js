// Editing and deleting under Settings loses and breaks nothing unannounced.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { api, button, consoleTest } from "./support/console.js";

const KEY = "sk-mock-0123456789";

/** @param {string} folder @param {string} name @param {string} text */
function write(folder, name, text) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

/** @param {string} folder @param {string} name */
const read = (folder, name) => readFileSync(join(folder, name), "utf8");

/** Its badges may follow the title. @param {import("playwright-core").Page} page @param {string} title */
const row = (page, title) => page.locator(".list-row", { hasText: new RegExp(`^${title}`) });

/** @param {import("playwright-core").Locator} dialog */
async function save(dialog) {
  await button(dialog, "Save").click();
  await dialog.waitFor({ state: "detached" });
}

/** @param {import("playwright-core").Locator} box @param {string} from @param {string} to */
const replaceIn = async (box, from, to) => box.fill((await box.inputValue()).replace(from, to));

consoleTest("an edited MCP server keeps its keys, and every field that the form lacks", async ({ page, server }) => {
  const unshown = { disabled: true, allow: ["query"], timeout: "9m", cwd: "data", otherClient: { colour: "red" } };
  const db = { command: "old", args: ["--token", KEY], env: { DB_TOKEN: KEY, MODE: "a" }, ...unshown };
  const far = { serverUrl: "http://127.0.0.1:1/mcp", headers: { Authorization: KEY }, enabled: false };
  write(server.home, "mcp.json", JSON.stringify({ mcpServers: { db, far } }));
  const saved = () => JSON.parse(read(server.home, "mcp.json")).mcpServers;
  const dialog = page.getByRole("dialog");
  await page.goto("/#/settings/mcp");

  await button(row(page, "db"), "Edit").click();
  await dialog.getByLabel("Command", { exact: true }).fill("new");
  await replaceIn(dialog.getByLabel("Arguments"), "saved-secret-1", "--quiet\nsaved-secret-1");
  await replaceIn(dialog.getByLabel("Environment variables"), "MODE=saved-secret-4", "LEVEL=2");
  await save(dialog);
  const edited = { command: "new", args: ["--quiet", "--token", KEY], env: { DB_TOKEN: KEY, LEVEL: "2" } };
  assert.deepEqual(saved(), { db: { ...edited, ...unshown }, far });
  assert.ok(!JSON.stringify(await api(page, "GET", "/mcp/db")).includes(KEY));

  await button(row(page, "far"), "Edit").click();
  await dialog.getByLabel("Address").fill("http://127.0.0.1:2/mcp");
  await button(dialog, "Save").click();
  await dialog.getByText("The saved headers were meant for the old address.").waitFor();
  await dialog.getByLabel("Address").fill("http://127.0.0.1:1/v2");
  await save(dialog);
  assert.deepEqual(saved().far, { url: "http://127.0.0.1:1/v2", headers: far.headers, enabled: false });

  await button(row(page, "db"), "Edit").click();
  await dialog.getByLabel("Command", { exact: true }).fill("mine");
  await api(page, "PUT", "/mcp/db", { command: "theirs" });
  await button(dialog, "Save").click();
  await dialog.getByText("db has been changed since you opened it.").waitFor();
  assert.deepEqual(saved().db, { command: "theirs", ...unshown });
});

consoleTest("deleting a skill, a system or an MCP server first says what would break", async ({ page, server }) => {
  for (const name of ["sorting", "spare", "deck"])
    write(server.home, `skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: Helps.\n---\nSo.`);
  await api(page, "PUT", "/mcp/db", { command: "false", args: [] });
  const source = "agents: {clerk: {tools: [read_file, mcp__db], skills: [sorting, deck]}}";
  await api(page, "PUT", "/scenarios/desk", { source });
  await api(page, "POST", "/schedules", { task: "Sort the post", every: "1d", scenario: "desk" });
  const dialog = page.getByRole("dialog");
  /** @param {string} tab @param {string} name */
  async function brokenBy(tab, name) {
    await page.goto(`/#/settings/${tab}`);
    await button(page, `Delete ${name}`).click();
    await dialog.waitFor();
    const listed = await dialog.getByRole("listitem").allInnerTexts();
    await button(dialog, "Cancel").click();
    await dialog.waitFor({ state: "detached" });
    return listed;
  }

  const both = ["The system “desk”", "The schedule “Sort the post”"];
  assert.deepEqual(await brokenBy("skills", "sorting"), both);
  assert.deepEqual(await brokenBy("skills", "spare"), []);
  // The built-in skill of this name would take its place.
  assert.deepEqual(await brokenBy("skills", "deck"), []);
  assert.deepEqual(await brokenBy("mcp", "db"), both);
  await api(page, "PATCH", "/settings", { set: { system: "desk" } });
  assert.deepEqual(await brokenBy("systems", "desk"), [both[1], "Runs that use the default system"]);
});

consoleTest("the list of schedules follows what happens to them", async ({ page, provider }) => {
  await page.goto("/#/settings/schedules");
  await page.getByText("No schedules yet").waitFor();
  await api(page, "POST", "/schedules", { task: "Count", every: "1s" });
  await provider.reply("Counted.");
  await row(page, "Count").getByRole("link", { name: "Last run" }).waitFor();
});

consoleTest("a schedule that cannot start says why in the console's terms", async ({ page, server }) => {
  const { id } = await api(page, "POST", "/schedules", { task: "Count", every: "1d" });
  await api(page, "PATCH", `/schedules/${id}`, { paused: true });
  await api(page, "PATCH", `/schedules/${id}`, { every: "1s" });
  write(server.home, "config.yaml", "");
  await api(page, "PATCH", `/schedules/${id}`, { paused: false });
  await page.goto("/#/settings/schedules");
  await row(page, "Count").getByText("No model is set up. Add one under Settings → Models.").waitFor();
});

consoleTest("a schedule is edited in place, and keeps what the form lacks", async ({ page }) => {
  const { id } = await api(page, "POST", "/schedules", {
    task: "Sort the post",
    cron: "0 9 1 1 *",
    zone: "Asia/Shanghai",
    approve: "auto",
    budget: { requests: 7 },
    settings: { concurrency: 3 },
  });
  const route = `/schedules/${id}`;
  const dialog = page.getByRole("dialog");
  await page.goto("/#/settings/schedules");

  await button(row(page, "Sort the post"), "Edit").click();
  await dialog.locator("textarea").fill("File the post");
  await dialog.getByLabel("When", { exact: true }).fill("soon");
  await dialog.getByLabel("Approvals").selectOption("");
  await button(dialog, "Save").click();
  await dialog.getByText("is not a cron pattern").waitFor();
  await dialog.getByLabel("When", { exact: true }).fill("0 8 2 1 *");
  await save(dialog);
  await row(page, "File the post").getByText("by cron 0 8 2 1 * Asia/Shanghai").waitFor();
  assert.deepEqual((await api(page, "GET", route)).flags, ["budget.requests=7", "concurrency=3"]);

  await button(row(page, "File the post"), "Edit").click();
  await dialog.locator("textarea").fill("Mine");
  await api(page, "PATCH", route, { task: "Theirs" });
  await button(dialog, "Save").click();
  await dialog.getByText("has been changed since you opened it").waitFor();
  assert.equal((await api(page, "GET", route)).task, "Theirs");
});

consoleTest("a settings file that is not YAML is mended, with its key unseen and kept", async (setup) => {
  const { page, server, provider } = setup;
  const sound = `model:\n  id: mock\n  base_url: ${provider.url}\n  api_key: ${KEY}\n`;
  write(server.home, "config.yaml", sound.replace("id: mock", "id: [mock"));
  await page.goto("/");
  await page.getByRole("link", { name: "Mend the settings file" }).click();
  await page.getByText(/^config\.yaml, line \d/).waitFor();
  const editor = page.getByRole("textbox", { name: "Settings file" });
  assert.ok(!(await editor.inputValue()).includes(KEY));

  await replaceIn(editor, "[mock", "mock");
  await button(page, "Save").click();
  await page.getByText("Saved", { exact: true }).waitFor();
  assert.equal(read(server.home, "config.yaml"), sound);
});

consoleTest("a broken mcp.json is announced and mended, with its keys unseen and kept", async ({ page, server }) => {
  const db = { command: "db-server", args: ["--pin", "hunter2"], env: { DB_TOKEN: KEY }, autoApprove: ["query"] };
  const far = { serverUrl: `http://127.0.0.1:1/${KEY}`, enabled: false };
  const sound = JSON.stringify({ mcpServers: { db, far } }, null, 2);
  write(server.home, "mcp.json", sound.replace('"db": {', '"db": {{'));
  await page.goto("/#/settings/mcp");
  await page.getByText("mcp.json: All its servers are skipped, since it is not JSON at line 3.").waitFor();

  await button(page, "Mend the file").click();
  const dialog = page.getByRole("dialog");
  assert.doesNotMatch(await dialog.getByRole("textbox").inputValue(), new RegExp(`${KEY}|hunter2`));
  await button(dialog, "Save").click();
  await dialog.getByText("mcp.json still has a mistake.").waitFor();
  await replaceIn(dialog.getByRole("textbox"), "{{", "{");
  await save(dialog);
  await row(page, "db").getByText("db-server").waitFor();
  assert.equal(read(server.home, "mcp.json"), sound);
});

consoleTest("a broken system is mended in its own file, wherever that is", async ({ page, server }) => {
  const dialog = page.getByRole("dialog");
  const files = [
    { folder: server.home, file: "systems/front desk.yml", name: "front desk" },
    { folder: server.workspace, file: ".longhaul/systems/team/system.yaml", name: "team" },
  ];
  for (const { folder, file } of files) write(folder, file, "name: mended\nagents: {clerk: {tools: [read_file}}\n");
  await page.goto("/#/settings/systems");

  for (const { folder, file, name } of files) {
    await button(page, name).click();
    await dialog.getByText("line 2").waitFor();
    await replaceIn(dialog.getByLabel("Definition (YAML)"), "read_file}", "read_file]}");
    await save(dialog);
    assert.equal(read(folder, file), "name: mended\nagents: {clerk: {tools: [read_file]}}\n");
  }
});

consoleTest("of two edits of one file, the later is shown beside the earlier and replaces nothing", async (setup) => {
  const { page, server } = setup;
  const unsaved = page.getByLabel("Your edit, which was not saved");

  await page.goto("/#/settings/yaml");
  const settings = page.getByRole("textbox", { name: "Settings file" });
  await settings.fill("concurrency: 2");
  await api(page, "PATCH", "/settings", { set: { approve: "auto" } });
  await button(page, "Save").click();
  assert.equal(await unsaved.inputValue(), "concurrency: 2");
  assert.match(await settings.inputValue(), /auto/);
  assert.doesNotMatch(read(server.home, "config.yaml"), /concurrency/);

  /** @param {string} agent */
  const system = (agent) => `agents: {${agent}: {tools: [read_file]}}`;
  await api(page, "PUT", "/scenarios/desk", { source: system("first") });
  await page.goto("/#/settings/systems");
  await button(row(page, "desk"), "Edit").click();
  await page.getByLabel("Definition (YAML)").fill(system("mine"));
  await api(page, "PUT", "/scenarios/desk", { source: system("theirs") });
  await button(page, "Save").click();
  assert.equal(await unsaved.inputValue(), system("mine"));
  assert.equal(await page.getByLabel("Definition (YAML)").last().inputValue(), system("theirs"));
  assert.equal(read(server.home, "systems/desk.yaml"), system("theirs"));
});
