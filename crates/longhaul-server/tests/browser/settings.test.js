import assert from "node:assert/strict";
import { api, button, consoleTest, openRun, OWNER } from "./support/console.js";

const KEY = "sk-mock-0123456789";

consoleTest("a server's key stays while its address does, and the form says when it goes", async (setup) => {
  const { page, provider } = setup;
  await api(page, "PATCH", "/settings", { set: { "model.api_key": KEY } });
  await page.goto("/#/settings/models");
  const dialog = page.getByRole("dialog");
  async function edit(label, value, hint) {
    await button(page, new URL(provider.url).host).click();
    await dialog.getByLabel(label, { exact: true }).fill(value);
    await dialog.getByText(hint).waitFor();
    await button(dialog, "Save").click();
    await dialog.waitFor({ state: "detached" });
  }

  await edit("Model", "mock-large", "Leave this empty to keep it.");
  await openRun(page, "Say hello");
  const { headers, body } = await provider.reply("Hello.");
  assert.deepEqual([body.model, headers.authorization], ["mock-large", `Bearer ${KEY}`]);

  await page.goto("/#/settings/models");
  await edit("Address", `${provider.url}/other`, "saving removes the old key");
  const { entries } = await api(page, "GET", "/settings");
  assert.ok(!entries.some(({ key, value }) => key === "model.api_key" && value));
});

consoleTest("a setting that a flag overrides is saved with a warning", async ({ page, server }) => {
  await server.stop("SIGTERM");
  server.flags = ["--set", "model.id=flagged", "--set", "models.large.id=ollama:large"];
  await server.start();
  await page.goto("/#/settings/models");
  await page.getByLabel("Default model", { exact: true }).selectOption("large");
  await button(page, "Save").click();
  await page.getByRole("dialog", { name: "Saved, but not in force" }).getByText("model.id").waitFor();
});

consoleTest("a user registers and changes the password, and only their spending shows", async (setup) => {
  const { page, newPage } = setup;
  await api(page, "PUT", "/registration", { open: true });
  const member = await newPage();
  await member.goto("/#/register");
  await member.getByLabel("Username").fill("bo");
  await member.getByLabel("Password").fill("a first long password");
  await member.keyboard.press("Enter");
  await member.getByRole("link", { name: "Settings" }).click();
  await member.goto("/#/settings/account");
  await button(member, "Change password").click();
  await member.getByLabel("Current password").fill("a first long password");
  await member.getByLabel("New password").fill("a second long password");
  await member.keyboard.press("Enter");
  await member.getByRole("dialog").locator(".tone-good").waitFor();
  await api(await newPage(), "POST", "/login", { name: "bo", password: "a second long password" });

  await page.goto("/#/settings/users");
  await page.locator(".list-row", { hasText: "This month" }).getByText("bo", { exact: true }).waitFor();
  assert.doesNotMatch(await page.locator(".list-row", { hasText: OWNER.name }).innerText(), /This month/);
});

consoleTest("the desktop app has no link to the API reference", async ({ page }) => {
  await page.addInitScript(() => (window.longhaulDesktop = { notify() {} }));
  await page.goto("/");
  await button(page, OWNER.name).click();
  await page.getByRole("menuitem", { name: "Keyboard shortcuts" }).waitFor();
  assert.equal(await page.getByRole("menuitem", { name: "API reference" }).count(), 0);
});
