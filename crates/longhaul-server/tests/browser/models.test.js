// Setting up providers, tiers and fallbacks.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { api, button, completed, consoleTest, openRun } from "./support/console.js";
import { startProvider } from "./support/provider.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {Awaited<ReturnType<typeof startProvider>>} Mock */

/** @param {import("node:test").TestContext} t */
async function anotherProvider(t) {
  const provider = await startProvider();
  t.after(() => provider.close());
  return provider;
}

/** @param {Page} page @param {Record<string, unknown>} set */
const configure = (page, set) => api(page, "PATCH", "/settings", { set });

/** @param {Page} page @param {string} label */
const list = (page, label) => page.getByLabel(label, { exact: true });

/** Fills the open dialog's fields by their labels, and saves. @param {Page} page @param {Record<string, string>} fields */
async function saveDialog(page, fields) {
  const dialog = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) await dialog.getByLabel(label, { exact: true }).fill(value);
  await button(dialog, "Save").click();
  await dialog.waitFor({ state: "detached" });
}

/** @param {Page} page @param {string} provider @param {Record<string, string>} fields */
async function addProvider(page, provider, fields) {
  await button(page, "Add a provider").click();
  await list(page.getByRole("dialog"), "Provider").selectOption({ label: provider });
  await saveDialog(page, fields);
}

/** Saves, and waits until the form has been drawn anew. @param {Page} page */
async function saveRoles(page) {
  const save = await button(page, "Save").elementHandle();
  await save.click();
  await save.waitForElementState("hidden");
}

/**
 * Starts a run, which must reach `provider`. Gives the id and the key that it came with.
 * @param {Page} page @param {Mock} provider @param {string} [model]
 */
async function sentBy(page, provider, model) {
  await api(page, "POST", "/runs", { task: "Say hello", model });
  const { body, headers } = await provider.reply("Hello.");
  return [body.model, headers.authorization?.replace("Bearer ", "")];
}

/** Answers a test as a working model does, and gives the id that it was for. @param {Mock} provider */
const passTest = async (provider) => (await provider.reply("", ["echo", { word: "ready" }])).body.model;

consoleTest("servers and presets are added in any order, and each keeps its address and key", async (setup) => {
  const { t, page, provider: first } = setup;
  const preset = await anotherProvider(t);
  const lab = await anotherProvider(t);
  await configure(page, {
    "model.api_key": "first-key-0123456789",
    "tiers.fast": "mock-small",
    "providers.deepseek.base_url": preset.url,
  });
  await page.goto("/#/settings/models");

  await button(page, "deepseek").click();
  await saveDialog(page, { "API key": "preset-key-0123456789" });
  assert.deepEqual(await sentBy(page, first), ["mock", "first-key-0123456789"]);

  await list(page, "Default model").selectOption("deepseek:deepseek-flash");
  await saveRoles(page);
  assert.deepEqual(await sentBy(page, preset), ["deepseek-flash", "preset-key-0123456789"]);
  assert.deepEqual(await sentBy(page, first, "fast"), ["mock-small", "first-key-0123456789"]);

  // The id starts like a preset's name.
  const fields = { Name: "lab", Address: lab.url, Model: "deepseek:7b", "API key": "lab-key-0123456789" };
  await addProvider(page, "Another compatible server", fields);
  assert.deepEqual(await sentBy(page, lab), ["deepseek:7b", "lab-key-0123456789"]);

  await addProvider(page, "deepseek", { Model: "deepseek-v4-pro" });
  assert.deepEqual(await sentBy(page, preset), ["deepseek-v4-pro", "preset-key-0123456789"]);
  assert.deepEqual(await sentBy(page, lab, "lab:deepseek:7b"), ["deepseek:7b", "lab-key-0123456789"]);

  const firstName = new URL(first.url).host.replace(/\W/g, "-");
  await list(page, "Default model").selectOption(`${firstName}:mock`);
  await saveRoles(page);
  assert.deepEqual(await sentBy(page, first), ["mock", "first-key-0123456789"]);
});

consoleTest("another default at the same provider keeps the key, and replaces the acting model", async (setup) => {
  const { page, server, provider } = setup;
  const settings = {
    model: { id: "deepseek-flash", api_key: "model-key-0123456789" },
    providers: { deepseek: { base_url: provider.url, api_key: "preset-key-0123456789" } },
    roles: { act: "deepseek:acting" },
  };
  writeFileSync(join(server.home, "config.yaml"), JSON.stringify(settings));
  await page.goto("/#/settings/models");
  await list(page, "Default model").selectOption("deepseek:deepseek-v4-pro");
  await saveRoles(page);
  assert.deepEqual(await sentBy(page, provider), ["deepseek-v4-pro", "model-key-0123456789"]);
});

consoleTest("a key that is saved for OpenAI does not go to a server that has none", async ({ page, provider }) => {
  await page.goto("/#/settings/models");
  await button(page, "openai").click();
  await saveDialog(page, { "API key": "openai-key-0123456789" });
  assert.deepEqual(await sentBy(page, provider), ["mock", undefined]);
});

consoleTest("tiers and fallbacks are chosen from a list and tested, and no typo is saved", async ({ t, page }) => {
  const lab = await anotherProvider(t);
  await configure(page, { "providers.lab.base_url": lab.url, "providers.lab.id": "big" });
  await page.goto("/#/settings/models");

  await button(page, "Add a fallback").click();
  await list(page, "Fallback 1").selectOption("lab:big");
  await button(page, "Test: Fallback 1").click();
  assert.equal(await passTest(lab), "big");
  await page.getByText("The model answered.").waitFor();

  await list(page, "Fast tier").selectOption({ label: "Another model…" });
  const dialog = page.getByRole("dialog");
  await list(dialog, "Provider").selectOption({ label: "lab" });
  await list(dialog, "Model").fill("smal");
  await button(dialog, "Test and choose").click();
  await lab.reply("There is no such model.");
  await dialog.getByRole("alert").getByText("There is no such model.").waitFor();
  assert.equal(await list(page, "Fast tier").inputValue(), "");
  await list(dialog, "Model").fill("small");
  await button(dialog, "Test and choose").click();
  assert.equal(await passTest(lab), "small");
  await dialog.waitFor({ state: "detached" });
  await saveRoles(page);

  await page.reload();
  assert.equal(await list(page, "Fast tier").inputValue(), "lab:small");
  assert.equal(await list(page, "Fallback 1").inputValue(), "lab:big");
  await button(page, "Delete lab").click();
  await button(dialog, "Delete").click();
  await dialog.getByText("These settings still use it: fallback, tiers.fast.").waitFor();
  await button(dialog, "Cancel").click();

  await list(page, "Fast tier").selectOption("");
  await button(page, "Delete Fallback 1").click();
  await saveRoles(page);
  await button(page, "Delete lab").click();
  await button(dialog, "Delete").click();
  await button(page, "lab").waitFor({ state: "detached" });
  assert.deepEqual((await api(page, "GET", "/models")).usable, ["mock"]);
});

consoleTest("the owner's fallback and tiers do not stop a member who has their own key", async (setup) => {
  const { t, page, provider, newPage } = setup;
  const preset = await anotherProvider(t);
  await configure(page, {
    "providers.deepseek.base_url": preset.url,
    "models.backup.id": "backup",
    "models.backup.base_url": `${preset.url}/backup`,
    "models.backup.key_env": "BACKUP_KEY",
    "models.backup.api_key": "owner-key-0123456789",
    fallback: ["backup"],
    "tiers.strong": "backup",
    "roles.checkpoint": "backup",
  });
  const account = { name: "bo", password: "a long enough password" };
  await api(page, "POST", "/users", { ...account, server_keys: false });
  const member = await newPage();
  await api(member, "POST", "/login", account);

  await member.goto("/#/settings/models");
  await addProvider(member, "deepseek", { "API key": "member-key-0123456789" });
  assert.equal(await list(member, "Strong tier").inputValue(), "");
  await openRun(member, "Say hello");
  const { headers } = await preset.reply("Hello.");
  assert.equal(headers.authorization, "Bearer member-key-0123456789");
  await completed(member);

  // The owner's default is at a server without a name, so no list has it any more.
  await member.goto("/#/settings/models");
  await list(member, "Default model").selectOption("");
  await saveRoles(member);
  assert.deepEqual(await sentBy(member, provider), ["mock", undefined]);
});
