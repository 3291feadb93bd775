import assert from "node:assert/strict";
import { api, button, completed, consoleTest, navLink, openRun, submitTask } from "./support/console.js";

const MEMBER = { name: "bo", password: "another long password" };

/** Leaves a file, and an approval that waits, all marked with `secret`. */
async function work(page, provider, secret) {
  await provider.reply("", ["write_file", { path: `${secret}.txt`, content: secret }]);
  await button(page, "Allow").click();
  await provider.reply("", ["write_file", { path: `${secret}-later.txt`, content: secret }]);
  await page.locator("form", { hasText: `${secret}-later.txt` }).waitFor();
}

async function assertApart({ page, secret }, other) {
  const assertClean = async () => assert.ok(!(await page.content()).includes(other.secret), page.url());
  const main = page.getByRole("main");

  // Each page is checked once the user's own part of it is there, so that an empty page proves nothing.
  await page.goto("/#/inbox");
  await page.getByRole("navigation", { name: "History" }).getByText(`Project ${secret}`).waitFor();
  await main.getByRole("link", { name: `Project ${secret}` }).waitFor();
  await navLink(page, "Inbox, 1 waiting").waitFor();
  await assertClean();

  await navLink(page, "Files").click();
  await main.getByRole("link", { name: `${secret}.txt`, exact: true }).waitFor();
  await assertClean();

  await navLink(page, "Search").click();
  await page.getByRole("searchbox").fill("Project");
  await main.locator(".excerpt", { hasText: secret }).first().waitFor();
  await assertClean();

  await page.goto(`/#/runs/${other.id}`);
  await page.getByText("There is no such run").waitFor();
  await assertClean();
  for (const part of ["", "/history", "/events", "/outline", "/questions", "/diff"])
    assert.equal((await page.request.get(`/api/runs/${other.id}${part}`)).status(), 404, part);
  const answer = await page.request.post(`/api/runs/${other.id}/answer`, { data: { text: "yes" } });
  assert.equal(answer.status(), 404);
}

consoleTest("two users see nothing of each other, even at the other's address", async (setup) => {
  const { page, server, provider, newPage } = setup;
  const owner = { page, secret: "albatross", id: await openRun(page, "Project albatross") };
  await work(page, provider, owner.secret);

  await page.goto("/#/settings/users");
  await button(page, "Add a user").click();
  const form = page.getByRole("dialog");
  await form.getByLabel("Username").fill(MEMBER.name);
  await form.getByLabel("Password").fill(MEMBER.password);
  await form.getByLabel("May spend the server’s keys").check();
  await button(form, "Save").click();
  await button(page, `Delete ${MEMBER.name}`).waitFor();

  const member = { page: await newPage(), secret: "bullfinch" };
  await member.page.goto("/");
  await member.page.getByLabel("Username").fill(MEMBER.name);
  await member.page.getByLabel("Password").fill(MEMBER.password);
  await button(member.page, "Log in").click();
  member.id = await submitTask(member.page, "Project bullfinch");
  await work(member.page, provider, member.secret);

  await assertApart(owner, member);
  await assertApart(member, owner);

  await member.page.goto(`/#/files?${new URLSearchParams({ workspace: server.workspace, file: "albatross.txt" })}`);
  await member.page.getByRole("main").getByRole("alert").waitFor();
  assert.equal(await member.page.locator(".preview").count(), 0);
  assert.equal((await api(page, "GET", `/runs/${owner.id}`)).questions, 1);
});

consoleTest("whoever logs in next in the same browser finds no tab or draft of the last user", async (setup) => {
  const { page, provider } = setup;
  await api(page, "POST", "/users", { ...MEMBER, server_keys: true });
  await openRun(page, "Project albatross");
  await provider.reply("Noted.");
  await completed(page);
  await page.getByRole("textbox", { name: "Message" }).fill("More about the albatross");
  await button(page, "ada").click();
  await page.getByRole("menuitem", { name: "Log out" }).click();

  await page.getByLabel("Username").fill(MEMBER.name);
  await page.getByLabel("Password").fill(MEMBER.password);
  await button(page, "Log in").click();
  await page.getByText("Your runs will appear here.").waitFor();
  assert.doesNotMatch(await page.content(), /albatross/);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage])), /albatross/);
});
