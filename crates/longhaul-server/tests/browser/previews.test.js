import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { button, completed, consoleTest, conversation, openRun } from "./support/console.js";
import { PATIENCE_MS } from "./support/patience.js";

const PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><rect width="40" height="40"/></svg>';

function write(server, path, content) {
  const file = join(server.workspace, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
}

/** A PDF whose one page is magenta, a colour that the console has nowhere. */
function magentaPdf() {
  const drawing = "1 0 1 rg 0 0 300 300 re f";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
    "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 300 300] /Contents 4 0 R >>",
    `<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`,
  ];
  let file = "%PDF-1.4\n";
  let table = "xref\n0 5\n0000000000 65535 f \n";
  for (const [index, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${file}${table}trailer\n<< /Size 5 /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`;
}

/** Runs in the page, which can decode a PNG. */
async function countMagentaPixels(png) {
  const picture = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
  await picture.decode();
  const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  const { data } = canvas.getImageData(0, 0, picture.width, picture.height);
  let count = 0;
  for (let at = 0; at < data.length; at += 4) if (data[at] > 240 && data[at + 1] < 15 && data[at + 2] > 240) count++;
  return count;
}

/** The browser's viewer is closed to scripts, so only the screen tells whether it shows the page. */
async function waitForMagentaPage(page) {
  const deadline = Date.now() + PATIENCE_MS;
  while (Date.now() < deadline) {
    const screen = await page.locator(".preview").screenshot();
    if ((await page.evaluate(countMagentaPixels, screen.toString("base64"))) > 10_000) return;
  }
  assert.fail("The PDF's page did not appear.");
}

consoleTest("a PDF's page is on the screen, as an artifact and as a file", async ({ page, server, provider }) => {
  write(server, "报告.pdf", magentaPdf());
  await openRun(page, "Keep the report", { approve: "all" });
  await provider.reply("", ["save_artifact", { name: "final.pdf", path: "报告.pdf" }]);
  await provider.reply("It is kept.");
  await page.getByRole("tab", { name: "Artifacts" }).click();
  await button(page, "final.pdf").click();
  await waitForMagentaPage(page);

  await page.goto("/#/files");
  await page.getByRole("link", { name: "报告.pdf" }).click();
  await waitForMagentaPage(page);
});

consoleTest("a browser that has no PDF viewer is offered the download", async ({ page, server }) => {
  write(server, "a.pdf", magentaPdf());
  await page.addInitScript(() => Object.defineProperty(navigator, "pdfViewerEnabled", { value: false }));
  await page.goto("/#/files?file=a.pdf");
  await page.getByText("This browser cannot show a PDF in a page").waitFor();
  assert.ok(await page.getByRole("link", { name: "Download" }).isVisible());
});

consoleTest("workbooks, documents and decks are previewed", async ({ page, provider }) => {
  const sheets = [
    {
      name: "Sales",
      rows: [
        ["Item", "Sum"],
        ["<b>Tea</b>", 12],
      ],
    },
    { name: "成本", rows: [["房租", 900]] },
  ];
  await openRun(page, "Write the papers", { approve: "all" });
  await provider.reply(
    "",
    ["write_spreadsheet", { path: "a.xlsx", sheets }],
    ["write_document", { path: "a.docx", markdown: "# Plan\n\n| Who | When |\n|---|---|\n| Mei | May |\n\nThe end." }],
    ["write_slides", { path: "a.pptx", slides: [{ title: "Results", bullets: ["Sales rose"] }] }],
    ["save_artifact", { name: "final.xlsx", path: "a.xlsx" }],
  );
  await provider.reply("They are written.");
  await completed(page);
  const preview = page.locator(".preview");
  async function assertWorkbook() {
    await preview.getByRole("row", { name: "2 <b>Tea</b> 12" }).waitFor();
    await preview.getByRole("tab", { name: "成本" }).click();
    await preview.getByRole("row", { name: "1 房租 900" }).waitFor();
  }

  await page.getByRole("tab", { name: "Artifacts" }).click();
  await button(page, "final.xlsx").click();
  await assertWorkbook();
  await page.goto("/#/files?file=a.xlsx");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await assertWorkbook();

  await page.goto("/#/files?file=a.docx");
  await preview.getByRole("heading", { name: "Plan" }).waitFor();
  assert.deepEqual(await preview.locator("td").allInnerTexts(), ["Mei", "May"]);
  await page.goto("/#/files?file=a.pptx");
  await preview.getByRole("listitem").getByText("Sales rose").waitFor();
});

consoleTest("Markdown's links and pictures reach the workspace's files, and no others", async ({ page, server }) => {
  const source = [
    "[sibling](<第 2 章.md#top>) [above](../top.txt) [from the top](/top.txt) [folder](../img/) [down](#the-end)",
    "[outside](../../outside.svg) [encoded](%2e%2e/%2e%2e/outside.svg)",
    "![near](../img/a.svg?raw=true) ![rooted](/img/a.svg) ![beyond](../../outside.svg)",
    ..."Filler ".repeat(60).split(" "),
    "## The end",
  ];
  write(server, "docs/index.md", source.join("\n\n"));
  write(server, "docs/第 2 章.md", "Second chapter");
  write(server, "top.txt", "At the top");
  write(server, "img/a.svg", PICTURE);
  write(server, "../outside.svg", PICTURE);
  const link = (name) => page.locator(".preview").getByRole("link", { name, exact: true });

  await page.goto("/#/files?file=docs/index.md");
  const targets = { sibling: "Second chapter", above: "At the top", "from the top": "At the top", folder: "a.svg" };
  for (const [name, text] of Object.entries(targets)) {
    await link(name).click();
    await page.getByRole("main").getByText(text, { exact: true }).waitFor();
    await page.goBack();
  }
  for (const name of ["near", "rooted"]) await page.getByRole("img", { name }).evaluate((image) => image.decode());
  assert.equal(await page.locator(".preview img").count(), 2);
  for (const name of ["outside", "encoded", "beyond"]) assert.equal(await link(name).count(), 0, name);

  await link("down").click();
  const { y } = await page.getByRole("heading", { name: "The end" }).boundingBox();
  assert.ok(y < page.viewportSize().height);
});

consoleTest("a reply's link opens the file that it names", async ({ page, server, provider }) => {
  write(server, "out/report.md", "# Findings");
  await openRun(page, "Say where the report is");
  await provider.reply(`See [the report](out/report.md), or [its whole path](${server.workspace}/out/report.md).`);
  await completed(page);
  for (const name of ["the report", "its whole path"]) {
    await conversation(page).getByRole("link", { name }).click();
    await page.getByRole("heading", { name: "Findings" }).waitFor();
    await page.goBack();
  }
});

consoleTest("a sheet's cells read as in a spreadsheet, and a long one hides no others", async ({ page, provider }) => {
  const rows = [
    ["Remark", "Share"],
    ["Far too long. ".repeat(40), 0.12345],
  ];
  const sheets = [{ name: "Shares", rows, formats: { Share: "0.0%" } }];
  await openRun(page, "Write the sheet", { approve: "all" });
  await provider.reply("", ["write_spreadsheet", { path: "a.xlsx", sheets }]);
  await provider.reply("It is written.");
  await completed(page);

  await page.goto("/#/files?file=a.xlsx");
  const share = page.getByRole("cell", { name: "12.3%", exact: true });
  assert.match(await share.getAttribute("title"), /0\.12345/);
  const { x, width } = await share.boundingBox();
  assert.ok(x + width < page.viewportSize().width);
});
