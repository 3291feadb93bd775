import assert from "node:assert/strict";
import {
  assertShownOnce,
  button,
  completed,
  consoleTest,
  conversation,
  openRun,
  submitTask,
} from "./support/console.js";

const focused = (page, name) => page.getByRole("textbox", { name }).and(page.locator(":focus")).waitFor();

consoleTest("the focus goes to the message box after a start, an answer and an approval", async (setup) => {
  const { page, provider } = setup;
  await page.goto("/");
  await page.getByRole("textbox", { name: "Describe the task" }).fill("Plan the offsite");
  await page.keyboard.press("Enter");
  await focused(page, "Message");

  await provider.reply("", ["ask_user", { question: "Which city?" }]);
  await page.getByRole("textbox", { name: "Your answer" }).fill("Lisbon");
  await page.keyboard.press("Enter");
  await focused(page, "Message");

  await provider.reply("", ["write_file", { path: "plan.txt", content: "A plan\n" }]);
  await button(page, "Allow").press("Enter");
  await focused(page, "Message");
  await provider.reply("It is planned.");
  await completed(page);
  await assertShownOnce(page, "Which city?", "Lisbon");
  assert.doesNotMatch(await conversation(page).innerText(), /ask_user/);

  const reply = conversation(page).locator(".message", { hasText: "It is planned." });
  await reply.getByRole("link").focus();
  await page.keyboard.press("Tab");
  await button(reply, "Copy").and(page.locator(":focus")).waitFor();
});

consoleTest("in the inbox, the focus goes to the next card", async ({ page, provider }) => {
  for (const path of ["one.txt", "two.txt"]) {
    await openRun(page, `Write ${path}`);
    await provider.reply("", ["write_file", { path, content: "A note\n" }]);
  }
  await page.goto("/#/inbox");
  await page.getByRole("form", { name: "two.txt" }).waitFor();
  await button(page.getByRole("form", { name: "one.txt" }), "Allow").press("Enter");
  await focused(page, "Reason for denying");
});

consoleTest(
  "on a touch screen, starting a run opens no keyboard",
  async ({ page, provider }) => {
    await page.goto("/");
    await submitTask(page, "Say hello");
    await provider.reply("Hello.");
    await completed(page);
    assert.equal(await page.locator("textarea:focus").count(), 0);
  },
  { hasTouch: true, isMobile: true },
);
