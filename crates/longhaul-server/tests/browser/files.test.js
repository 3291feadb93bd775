import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { button, consoleTest, submitTask } from "./support/console.js";

const FILE = {
  name: "季度报告 （终稿）#1.md",
  mimeType: "text/markdown",
  buffer: Buffer.from("# 第三季度\n\n收入增长。\n"),
};

async function choose(page, label) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button(page, label).click()]);
  await chooser.setFiles(FILE);
}

consoleTest("an upload, its preview and its download keep a Chinese name", async ({ page, server }) => {
  await page.goto("/#/files");
  await choose(page, "Upload");
  await page.getByRole("link", { name: FILE.name, exact: true }).click();
  await page.getByRole("heading", { name: "第三季度" }).waitFor();
  assert.deepEqual(readFileSync(join(server.workspace, FILE.name)), FILE.buffer);

  const link = page.getByRole("link", { name: "Download" });
  const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
  assert.equal(download.suggestedFilename(), FILE.name);
  assert.deepEqual(readFileSync(await download.path()), FILE.buffer);
});

consoleTest("an attachment reaches the model under its Chinese name", async ({ page, server, provider }) => {
  await page.goto("/");
  await choose(page, "Attach files");
  await button(page, `Remove ${FILE.name}`).waitFor();
  await submitTask(page, "Summarise this");
  const { body } = await provider.next();
  await page.getByRole("navigation", { name: "History" }).getByText("Summarise this", { exact: true }).waitFor();
  assert.equal(await page.getByRole("heading", { level: 1 }).textContent(), "Summarise this");
  assert.equal(await page.title(), "Summarise this · Longhaul");
  assert.ok(JSON.stringify(body.messages).includes(`attachments/${FILE.name}`));
  assert.deepEqual(readFileSync(join(server.workspace, "attachments", FILE.name)), FILE.buffer);
});

consoleTest(
  "a missing file says so in the user's language, and offers no download",
  async ({ page }) => {
    await page.goto("/#/files?file=gone.md");
    await page.getByRole("heading", { name: "文件不存在" }).waitFor();
    assert.equal(await page.getByRole("link", { name: "下载" }).count(), 0);
  },
  { locale: "zh-CN" },
);
