import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { api, button, completed, consoleTest, conversation, navLink, openRun, OWNER } from "./support/console.js";

const MEMBER = { name: "bo", password: "another long password" };
const NEW_PASSWORD = "a password that is new";

const loginForm = (page) => page.getByRole("heading", { name: "Log in to Longhaul" });

async function logIn(page, { name, password }) {
  await page.getByLabel("Username").fill(name);
  await page.getByLabel("Password", { exact: true }).fill(password);
  await button(page, "Log in").click();
}

/** Makes every login look unused for 31 days. */
function ageLogins(server) {
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=60).executescript(sys.argv[2])";
  const sql = "UPDATE credentials SET last_used = created - 31 * 86400";
  execFileSync("python3", ["-c", script, join(server.home, "server.db"), sql]);
}

/** Makes an API token, and returns a function that gives the status of a request with it. */
async function newToken(page, server) {
  const { token } = await api(page, "POST", "/tokens", { name: "nightly script" });
  const headers = { authorization: `Bearer ${token}` };
  return async () => (await fetch(`${server.url}/api/runs`, { headers })).status;
}

consoleTest("a new password revokes the API tokens unless they are kept, and the page says which", async (setup) => {
  const { page, server } = setup;
  const tokenStatus = await newToken(page, server);
  const dialog = page.getByRole("dialog");
  await page.goto("/#/settings/account");

  await button(page, "Change password").click();
  await dialog.getByText("revokes your API tokens").waitFor();
  await dialog.getByLabel("Current password").fill(OWNER.password);
  await dialog.getByLabel("New password").fill(NEW_PASSWORD);
  await dialog.getByLabel("Keep my API tokens").check();
  await button(dialog, "Save").click();
  await dialog.getByText("Your API tokens still work.").waitFor();
  await button(dialog, "Close").click();
  assert.equal(await tokenStatus(), 200);

  await button(page, "Change password").click();
  await dialog.getByLabel("Current password").fill(NEW_PASSWORD);
  await dialog.getByLabel("New password").fill(OWNER.password);
  await button(dialog, "Save").click();
  await dialog.getByText("Your API tokens are revoked.").waitFor();
  await page.getByText("No tokens yet").waitFor();
  assert.equal(await tokenStatus(), 401);
});

consoleTest("the admin is told what a member's new password ends", async ({ page, server, newPage }) => {
  await api(page, "POST", "/users", MEMBER);
  const member = await newPage();
  await api(member, "POST", "/login", MEMBER);
  const tokenStatus = await newToken(member, server);

  await page.goto("/#/settings/users");
  await button(page, "Edit").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByText("ends their logins and revokes their API tokens").waitFor();
  await dialog.getByLabel("New password").fill(NEW_PASSWORD);
  await button(dialog, "Save").click();
  await dialog.waitFor({ state: "detached" });
  assert.equal(await tokenStatus(), 401);
  assert.equal((await api(member, "GET", "/session")).user, null);
});

consoleTest("the link of --reset-owner sets a new password, and says what that ends", async (setup) => {
  const { page, server, newPage } = setup;
  const tokenStatus = await newToken(page, server);
  await server.stop();
  server.flags = ["--reset-owner"];
  await server.start();

  const visitor = await newPage();
  await visitor.goto(server.setupLink);
  await visitor.getByText("revokes their API tokens").waitFor();
  await visitor.getByLabel("Username").fill(OWNER.name);
  await visitor.getByLabel("Password").fill(NEW_PASSWORD);
  await button(visitor, "Save").click();
  await navLink(visitor, "Dashboard").waitFor();
  assert.equal(await tokenStatus(), 401);
});

consoleTest("after an expired login, the run goes on with its draft and its attachment", async (setup) => {
  const { page, server, provider } = setup;
  await openRun(page, "Project albatross");
  await provider.reply("Noted.");
  await completed(page);
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill("Half a thought");
  const file = { name: "notes.txt", mimeType: "text/plain", buffer: Buffer.from("Wingspan") };
  await page.locator(".composer input[type=file]").setInputFiles(file);

  ageLogins(server);
  await loginForm(page).waitFor();
  assert.doesNotMatch(await page.locator("body").innerText(), /albatross/);
  await page.keyboard.press("Escape");
  await logIn(page, OWNER);
  assert.equal(await box.inputValue(), "Half a thought");

  await box.press("Enter");
  const request = await provider.reply("Read it.");
  assert.match(JSON.stringify(request.body), /Half a thought.*notes\.txt/);
  await conversation(page).getByText("Read it.").waitFor();
});

consoleTest("a dialog outlasts an expired login, also if another tab logs in", async ({ page, server }) => {
  await page.goto("/#/settings/account");
  await button(page, "New token").click();
  const dialog = page.getByRole("dialog", { name: "New token" });
  await dialog.getByLabel("Name").fill("half typed");

  ageLogins(server);
  await loginForm(page).waitFor();
  await api(page, "POST", "/login", OWNER);
  await button(dialog, "Add").click();
  await page.getByRole("dialog", { name: "half typed" }).waitFor();
});

consoleTest("whoever else logs in after an expired login finds nothing of the page", async ({ page, server }) => {
  await api(page, "POST", "/users", { ...MEMBER, server_keys: true });
  await page.goto("/");
  const task = page.getByRole("textbox", { name: "Describe the task" });
  await task.fill("Project albatross");

  ageLogins(server);
  await loginForm(page).waitFor();
  await logIn(page, MEMBER);
  await button(page, MEMBER.name).waitFor();
  assert.equal(await task.inputValue(), "");
});

consoleTest("a tab does not stay one user's when another has logged in from a second tab", async ({ page }) => {
  await api(page, "POST", "/users", { ...MEMBER, server_keys: true });
  await page.goto("/");
  const task = page.getByRole("textbox", { name: "Describe the task" });
  await task.fill("Project albatross");
  // A tab in the background sends nothing, so no refused request tells it that its login has ended.
  await page.evaluate(() => Object.defineProperty(document, "hidden", { value: true }));

  const second = await page.context().newPage();
  await second.goto("/");
  await api(second, "POST", "/logout", {});
  await second.reload();
  await logIn(second, MEMBER);
  await button(page, MEMBER.name).waitFor();
  assert.equal(await task.inputValue(), "");
});
