import assert from "node:assert/strict";
import { button, consoleTest, openRun } from "./support/console.js";

const PHONE = { locale: "zh-CN", colorScheme: "dark", viewport: { width: 390, height: 844 } };
const LONG = "unbroken".repeat(16);
const WIDE = [
  `${LONG} ${"很长的一句话".repeat(20)}`,
  `${"| 一列很宽的标题 ".repeat(10)}|\n${"|---".repeat(10)}|\n${`| ${LONG} `.repeat(10)}|`,
  `\`\`\`\n${LONG}\n\`\`\``,
].join("\n\n");

const turnEnd = (page) => page.getByRole("region", { name: "对话" }).getByText(/^已完成 · /);

/** Code, tables and strips of tabs may scroll within themselves; the page and its panes may not. */
async function assertFits(page) {
  await page.waitForFunction(
    () => document.querySelector("main h1") && !document.querySelector("main .loading:not([hidden])"),
  );
  const wide = await page
    .locator("html, body, main, .scroll, .feed, .panel, .dialog-body")
    .evaluateAll((panes) =>
      panes.filter((pane) => pane.scrollWidth > pane.clientWidth + 1).map((pane) => pane.className || pane.tagName),
    );
  assert.deepEqual(wide, [], `${page.url()} scrolls sideways`);
}

/** Waits for the page before to go, so that it cannot be measured in place of the new one. */
async function visit(page, address) {
  const heading = await page.locator("main h1").first().elementHandle();
  await page.goto(address);
  await page.waitForFunction((old) => !old.isConnected, heading);
  await assertFits(page);
}

async function assertEveryTabFits(page, label) {
  const tabs = page.getByRole("tablist", { name: label }).getByRole("tab");
  await tabs.first().waitFor();
  for (const tab of await tabs.all()) {
    await tab.click();
    await tab.and(page.getByRole("tab", { selected: true })).waitFor();
    await assertFits(page);
  }
}

/** Presses Tab until `target` has the focus. */
async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; presses < 60; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${target}`);
}

consoleTest(
  "in Chinese, dark and 390 px wide, no page scrolls sideways",
  async ({ page, provider, newPage }) => {
    const id = await openRun(page, `整理季度报告 ${LONG}`);
    await provider.reply(WIDE, ["write_file", { path: `${LONG}.md`, content: WIDE }]);
    await button(page, "允许").waitFor();
    await assertFits(page);
    assert.equal(await page.locator("html").getAttribute("lang"), "zh-CN");
    const background = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.ok(Math.max(...background.match(/\d+/g).slice(0, 3)) < 64 && !background.startsWith("rgba"), background);

    await visit(page, "/#/inbox");
    await button(page, "允许").click();
    await provider.reply("", ["save_artifact", { name: `${LONG.slice(0, 64)}.md`, content: WIDE }]);
    await provider.reply("写好了。");
    await visit(page, `/#/runs/${id}`);
    await turnEnd(page).waitFor();
    await assertEveryTabFits(page, "视图");

    for (const route of ["", "search?q=unbroken", "files", `files?file=${LONG}.md`, "dashboard", "settings"])
      await visit(page, `/#/${route}`);
    await assertEveryTabFits(page, "设置");

    const stranger = await newPage();
    await stranger.goto("/");
    await button(stranger, "登录").waitFor();
    await assertFits(stranger);
  },
  PHONE,
);

consoleTest(
  "in Chinese, dark and 390 px wide, a run is started and approved by keyboard alone",
  async ({ page, provider }) => {
    await page.goto("/#/inbox");
    await tabTo(page, page.getByRole("banner").getByRole("link", { name: "新建运行" }));
    await page.keyboard.press("Enter");
    await tabTo(page, page.getByRole("textbox", { name: "描述你的任务" }));
    await page.keyboard.type("写一份说明");
    await page.keyboard.press("Enter");

    const request = await provider.reply("", ["write_file", { path: "说明.md", content: "# 说明\n" }]);
    assert.match(JSON.stringify(request.body.messages), /写一份说明/);
    await tabTo(page, button(page, "允许"));
    await page.keyboard.press("Enter");
    await provider.reply("写好了。");
    await turnEnd(page).waitFor();
  },
  PHONE,
);
