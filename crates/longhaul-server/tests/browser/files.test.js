import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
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

const outcome = (page, name) => page.getByRole("log", { name: "Uploads" }).locator(".list-row", { hasText: name });

consoleTest("each upload has its outcome, and a refusal drops none of the others", async ({ page, server }) => {
  const names = ["first.txt", ".env", "huge.bin", "taken.txt", "last.txt"];
  const source = join(server.workspace, "..", "chosen");
  mkdirSync(source);
  for (const name of names) writeFileSync(join(source, name), "new");
  truncateSync(join(source, "huge.bin"), 65 * 1024 * 1024);
  writeFileSync(join(server.workspace, "taken.txt"), "old");
  const content = (name) => readFileSync(join(server.workspace, name), "utf8");

  await page.goto("/#/files");
  await page.locator("input[type=file]").setInputFiles(names.map((name) => join(source, name)));
  await page.getByRole("link", { name: "last.txt" }).waitFor();
  assert.match(await outcome(page, "first.txt").innerText(), /Uploaded/);
  assert.match(await outcome(page, ".env").innerText(), /Not uploaded.*kept from agents.*may hold keys/s);
  assert.match(await outcome(page, "huge.bin").innerText(), /Not uploaded.*larger than 64 MB/s);
  assert.match(await outcome(page, "taken.txt").innerText(), /saved as “taken \(2\)\.txt”/);
  assert.deepEqual(["taken.txt", "taken (2).txt"].map(content), ["old", "new"]);

  await button(page, "Replace the old file").click();
  await outcome(page, "taken.txt").getByText("Replaced").waitFor();
  assert.equal(content("taken.txt"), "new");
  assert.deepEqual(readdirSync(server.workspace).sort(), ["first.txt", "last.txt", "taken.txt"]);
});

consoleTest("a dropped folder is refused by name, and the file beside it arrives", async ({ page, server }) => {
  const files = ["photos", "beside.txt"].map((name) => join(server.workspace, "..", name));
  mkdirSync(files[0]);
  writeFileSync(files[1], "new");
  await page.goto("/#/files");
  const { x, y } = await page.getByText("This folder is empty").boundingBox();
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x, y, data });

  await page.getByRole("link", { name: "beside.txt" }).waitFor();
  assert.match(await outcome(page, "photos").innerText(), /Not uploaded.*It is a folder/s);
});

consoleTest("a new folder is made where the user is, unless its name will not do", async ({ page, server }) => {
  mkdirSync(join(server.workspace, "bills"));
  writeFileSync(join(server.workspace, "bills", "taken"), "");
  await page.goto("/#/files?path=bills");
  await button(page, "New folder").click();
  async function create(name) {
    await page.getByLabel("Name", { exact: true }).fill(name);
    await button(page, "Create").click();
  }
  await create("../beside");
  await page.getByRole("alert").getByText("no slash").waitFor();
  await create("taken");
  await page.getByRole("alert").getByText("The name “taken” is in use.").waitFor();
  await create("三月 #1");
  await page.getByRole("link", { name: "三月 #1" }).click();
  await page.getByText("This folder is empty").waitFor();
  assert.ok(statSync(join(server.workspace, "bills", "三月 #1")).isDirectory());
  assert.ok(!existsSync(join(server.workspace, "beside")));
});
