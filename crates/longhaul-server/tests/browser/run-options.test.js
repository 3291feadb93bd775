import assert from "node:assert/strict";
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  api,
  button,
  completed,
  consoleTest,
  conversation,
  navLink,
  openRun,
  OWNER,
  submitTask,
} from "./support/console.js";

const write = (path) => ["write_file", { path, content: "A note\n" }];
const panel = (page) => page.getByRole("complementary", { name: "Details" });
const attach = (page, name) =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from("Figures") });

/** Lets `edit` work on the dialog of a run's options, and applies them. */
async function setOptions(page, edit) {
  await button(page, "Run options").click();
  const dialog = page.getByRole("dialog");
  await edit(dialog);
  await button(dialog, "Apply").click();
  await dialog.waitFor({ state: "detached" });
}

consoleTest("options set while an approval is open hold, wherever it is answered", async (setup) => {
  const { page, server, provider } = setup;
  await openRun(page, "Write notes");
  await provider.reply("", write("first.txt"));
  await page.locator(".run-title").getByText("Needs you").waitFor();
  await setOptions(page, (dialog) => dialog.getByLabel("Main model").fill("another"));
  await page.reload();
  await setOptions(page, async (dialog) => {
    assert.equal(await dialog.getByLabel("Main model").inputValue(), "another");
    await dialog.getByLabel("Approvals").selectOption("auto");
  });

  await navLink(page, "Inbox, 1 waiting").click();
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await button(page, "Allow").click();
  const request = await provider.reply("", write("second.txt"));
  assert.equal(request.body.model, "another");
  await provider.reply("They are written.");
  assert.ok(existsSync(join(server.workspace, "second.txt")));
});

consoleTest("a run's goal, plan and absence are shown, and can be taken back", async ({ page, provider }) => {
  await openRun(page, "Write a note", { goal: "It is signed", plan: true, unattended: true });
  await provider.reply("", ["propose_plan", { plan: "Write it" }]);
  await button(page, "Approve the plan").waitFor();
  await panel(page).getByText("It is signed").waitFor();
  await panel(page).getByText("Plans first").waitFor();
  await setOptions(page, async (dialog) => {
    assert.equal(await dialog.getByLabel("Goal", { exact: true }).inputValue(), "It is signed");
    await dialog.getByLabel("Goal", { exact: true }).fill("");
    for (const label of ["Plan first", "I am away"]) {
      assert.ok(await dialog.getByLabel(label).isChecked());
      await dialog.getByLabel(label).uncheck();
    }
  });
  await panel(page).getByText("It is signed").waitFor({ state: "detached" });
  await panel(page).getByText("Plans first").waitFor({ state: "detached" });
  await button(page, "Ask for changes").click();

  // The write is neither refused for want of a plan nor put aside, and no auditor follows the answer.
  await provider.reply("", write("note.txt"));
  await button(page, "Allow").waitFor();
  assert.equal(await conversation(page).getByText("Put aside", { exact: true }).count(), 0);
  await button(page, "Allow").click();
  await provider.reply("It is written.");
  await completed(page);
});

consoleTest("the panel keeps a working run's goal, and asks for no plan once one is approved", async (setup) => {
  const { page, provider } = setup;
  await openRun(page, "Write a note", { goal: "It is <b>signed</b>", plan: true });
  await panel(page).getByText("Plans first").waitFor();
  await provider.reply("", ["propose_plan", { plan: "Write it" }]);
  await button(page, "Approve the plan").click();
  await panel(page).getByText("Plans first").waitFor({ state: "detached" });
  await panel(page).getByText("It is <b>signed</b>").waitFor();
});

consoleTest("attachments and a goal outlast a change of view, until they are sent", async ({ page, provider }) => {
  await page.goto("/");
  await attach(page, "first.txt");
  await page.getByText("Goal, agent, models and budget").click();
  await page.getByLabel("Goal", { exact: true }).fill("The figures add up");
  await navLink(page, "Inbox").click();
  await page.getByText("Nothing needs you").waitFor();
  await navLink(page, "New run").click();
  await button(page, "Remove first.txt").waitFor();
  // With no task, the goal is the task.
  await button(page, "Start run").click();
  const first = await provider.next();
  assert.match(JSON.stringify(first.body.messages), /The figures add up\\n\\nAttached:\\n- attachments\/first\.txt/);

  await page.getByRole("heading", { name: "The figures add up" }).waitFor();
  await attach(page, "second.txt");
  await page.getByRole("tab", { name: "Artifacts" }).click();
  await conversation(page).waitFor({ state: "detached" });
  await page.getByRole("tab", { name: "Conversation" }).click();
  await button(page, "Remove second.txt").waitFor();

  await navLink(page, "New run").click();
  await button(page, "Start run").waitFor();
  assert.equal(await page.locator(".composer .chip").count(), 0);
});

consoleTest("a run can be started after its workspace's folder is renamed", async ({ page, server, provider }) => {
  async function chooseFolder(path) {
    await page.getByLabel("Folder on the server").fill(path);
    await button(page, "Add").click();
    await page.locator(`select[title=${JSON.stringify(path)}]`).waitFor();
  }
  // First a folder that the user has added, and then the server's own.
  const added = `${server.workspace}-added`;
  await page.goto("/");
  await page.getByLabel("Workspace", { exact: true }).selectOption({ label: "Add a workspace…" });
  await chooseFolder(added);
  renameSync(added, `${added}-renamed`);
  await page.reload();
  await page.getByText("The folder “workspace-added” is gone").waitFor();
  await submitTask(page, "Say hello");
  await provider.reply("Hello.");
  await completed(page);

  const renamed = `${server.workspace}-renamed`;
  renameSync(server.workspace, renamed);
  await page.getByRole("textbox", { name: "Message" }).fill("Again");
  await button(page, "Send").click();
  assert.match(await page.getByRole("alert").innerText(), /is no longer there\. If its folder was moved or renamed/);
  await navLink(page, "New run").click();
  await button(page, "Choose a folder").click();
  await button(page.getByRole("dialog"), "workspace-renamed").waitFor();
  await chooseFolder(renamed);
  const id = await submitTask(page, "Say goodbye");
  assert.equal((await api(page, "GET", `/runs/${id}`)).workspace, renamed);
  assert.ok(!existsSync(server.workspace));
});

consoleTest("a window in the background tells of a plan, and of the end of the run", async ({ page, provider }) => {
  await page.addInitScript(() => {
    window.told = [];
    document.hasFocus = () => false;
    window.longhaulDesktop = { notify: (title, body) => window.told.push(`${title}: ${body}`) };
  });
  const told = (count) => page.waitForFunction((count) => window.told.length >= count, count);
  const firstInbox = page.waitForResponse(/api\/inbox/);
  await openRun(page, "Write a note", { plan: true });
  await firstInbox;
  await provider.reply("", ["propose_plan", { plan: "Write it" }]);
  await told(1);
  await button(page, "Approve the plan").click();
  await provider.reply("There is nothing to write.");
  await told(2);
  const expected = ["Go ahead with this plan?: Write a note", "Completed: Write a note"];
  assert.deepEqual(await page.evaluate(() => window.told), expected);
});

consoleTest("a message's attachments are links to their files, and are named once", async ({ page, provider }) => {
  await page.goto("/");
  await attach(page, "季度 报告.txt");
  await submitTask(page, "Read this");
  await provider.reply("It has figures.");
  await completed(page);
  const shown = await conversation(page).innerText();
  await conversation(page).getByRole("link", { name: "季度 报告.txt" }).click();
  await page.getByText("Figures", { exact: true }).waitFor();
  assert.deepEqual(shown.match(/Attached:|季度 报告/g), ["季度 报告"]);
});

consoleTest("the conversation warns of attachments that the agent was not shown", async (setup) => {
  const { page, server, provider } = setup;
  writeFileSync(join(server.workspace, "notes.txt"), "Figures");
  writeFileSync(join(server.workspace, "dump.bin"), Buffer.alloc(64));
  const id = await openRun(page, "Read these", { attachments: ["notes.txt", "dump.bin"] });
  await provider.reply("One has figures.");
  await completed(page);
  const warnings = conversation(page).getByText("Not shown to the agent");
  assert.deepEqual(await warnings.allInnerTexts(), ["Not shown to the agent: dump.bin"]);

  await api(page, "POST", `/runs/${id}/send`, { text: "Try again", attachments: ["dump.bin"] });
  await conversation(page).getByText("The attachments could not be shown").waitFor();
});

consoleTest("logging out drops the attachments that were not sent", async ({ page }) => {
  await page.goto("/");
  await attach(page, "private.txt");
  await page.getByRole("button", { name: OWNER.name }).click();
  await page.getByRole("menuitem", { name: "Log out" }).click();
  await page.getByLabel("Name").fill(OWNER.name);
  await page.getByLabel("Password").fill(OWNER.password);
  await button(page, "Log in").click();
  await button(page, "Start run").waitFor();
  assert.equal(await page.locator(".composer .chip").count(), 0);
});

consoleTest("a number that is too large is refused at its field", async ({ page }) => {
  async function assertRefused(fields) {
    await fields.first().waitFor();
    for (const field of await fields.all()) {
      await field.fill("1e30");
      assert.ok(await field.evaluate((input) => input.validity.rangeOverflow));
    }
  }
  await page.goto("/");
  await page.getByText("Goal, agent, models and budget").click();
  await assertRefused(page.getByRole("spinbutton"));
  await page.goto("/#/settings/users");
  await page.getByRole("button", { name: "Add" }).click();
  await assertRefused(page.getByRole("dialog").getByRole("spinbutton"));
});

consoleTest("every page that needs a workspace offers another folder when none is left", async ({ page, server }) => {
  renameSync(server.workspace, `${server.workspace}-renamed`);
  for (const address of ["/#/files", "/#/settings/workspaces"]) {
    await page.goto(address);
    await page.reload();
    await button(page, "Choose a folder").waitFor();
  }
});

consoleTest("an option that cannot hold is refused in its dialog, and the run goes on", async ({ page, provider }) => {
  await openRun(page, "Say hello");
  const request = await provider.next();
  await button(page, "Run options").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("Cost").fill("2");
  await button(dialog, "Apply").click();
  assert.match(await dialog.getByRole("alert").innerText(), /price of mock is unknown/);
  await button(dialog, "Cancel").click();
  request.finish("Hello.");
  await completed(page);
});
