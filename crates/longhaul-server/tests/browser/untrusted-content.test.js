// Every script here calls alert(), and a dialog fails the test. So does markup that only the CSP holds back.
import assert from "node:assert/strict";
import { button, completed, consoleTest, conversation, navLink, openRun } from "./support/console.js";

const TAG = "<img src=x onerror=alert(1)>";
const NAME = `"'>${TAG}.txt`;
const HTML = `<!doctype html><h1>Page</h1><script>alert(2)</script>${TAG}`;
const SVG = `<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40" onload="alert(3)">
<script>alert(4)</script><rect width="40" height="40"/></svg>`;

const markdown = (elsewhere) =>
  [
    "**Bold survives**",
    "<script>alert(5)</script>",
    TAG,
    SVG,
    '<iframe srcdoc="<script>alert(6)</script>"></iframe>',
    '<a href="jav&#x09;ascript:alert(7)">raw link</a> [script link](javascript:alert(8))',
    "[data link](data:text/html,<script>alert(9)</script>)",
    '<details open ontoggle="alert(10)"><summary>Fold</summary></details>',
    '<style>body { display: none }</style><p style="position: fixed">Styled</p>',
    `<base href="${elsewhere}/"><meta http-equiv="refresh" content="0; url=${elsewhere}">`,
    `<form action="${elsewhere}"><button>Submit</button></form>`,
    `![beacon](${elsewhere}/beacon.png) <img src="${elsewhere}/beacon.png">`,
    '```"><script>alert(11)</script>\ncode\n```',
  ].join("\n\n");

/** Asserts that the page holds nothing that could run, now or on a click. */
async function assertInert(page) {
  const found = await page
    .locator("body *")
    .evaluateAll((elements) =>
      elements
        .filter(
          (element) =>
            element.matches(
              "script, style, iframe, object, embed, base, meta, img[src=x], .prose :is(form, [style])",
            ) ||
            element.getAttributeNames().some((name) => name.startsWith("on")) ||
            (element.matches("a[href]") && element.protocol !== "http:"),
        )
        .map((element) => element.outerHTML),
    );
  assert.deepEqual(found, []);
}

/** Asserts that an address, opened by itself, is saved as a file or shown where no script may run. */
async function assertHarmless(page, address) {
  const response = await page.request.get(address);
  assert.ok(response.ok(), address);
  const headers = response.headers();
  const saved = /^attachment/.test(headers["content-disposition"] ?? "");
  const sandboxed = /(^|;)\s*sandbox\s*(;|$)/.test(headers["content-security-policy"] ?? "");
  assert.ok(saved || sandboxed, `${address}: ${JSON.stringify(headers)}`);
  assert.equal(headers["x-content-type-options"], "nosniff");
}

consoleTest("hostile Markdown runs no script as a draft, a question, a reply or a search hit", async (setup) => {
  const { page, provider } = setup;
  const text = markdown(provider.url);
  await openRun(page, `Read ${TAG}`);
  const reply = await provider.next();
  reply.say(text);
  await conversation(page).getByText("Bold survives").waitFor();
  await assertInert(page);

  reply.finish(
    "",
    [TAG, { [TAG]: TAG }],
    ["todo", { items: [{ text: TAG, done: true }] }],
    ["ask_user", { question: text }],
  );
  await page.locator("form strong", { hasText: "Bold survives" }).waitFor();
  await page.getByRole("complementary", { name: "Details" }).getByText(TAG).waitFor();
  await assertInert(page);
  await page.getByLabel("Your answer").fill(TAG);
  await button(page, "Answer").click();
  await provider.reply(text);
  await completed(page);
  for (const fold of await conversation(page).locator("summary:has(.line-title)").all()) await fold.click();
  await assertInert(page);

  await navLink(page, "Search").click();
  await page.getByRole("searchbox").fill("onerror");
  await page.locator(".excerpt", { hasText: TAG }).first().waitFor();
  await assertInert(page);
});

consoleTest("hostile files, artifacts and file names run no script", async ({ page, provider }) => {
  const files = { [NAME]: TAG, "notes.md": markdown(provider.url), "page.html": HTML, "picture.svg": SVG };
  await openRun(page, "Write the files", { approve: "all" });
  await provider.reply(
    "",
    ...Object.entries(files).map(([path, content]) => ["write_file", { path, content }]),
    ...["notes.md", "page.html", "picture.svg"].map((name) => ["save_artifact", { name, path: name }]),
  );
  await provider.reply("They are written.");
  await completed(page);
  await assertInert(page);

  async function assertPreview(scope, name) {
    const preview = scope.locator(".preview");
    if (name.endsWith(".svg")) await preview.getByRole("img", { name }).evaluate((image) => image.decode());
    else await preview.getByText(name.endsWith(".md") ? "Bold survives" : TAG).waitFor();
    await assertInert(page);
    const address = await scope.getByRole("link", { name: "Download" }).getAttribute("href");
    await assertHarmless(page, address);
    await assertHarmless(page, `${address}${address.includes("?") ? "&" : "?"}inline=true`);
  }

  await page.getByRole("tab", { name: "Changes" }).click();
  await page.getByRole("tabpanel", { name: "Changes" }).getByText(NAME).waitFor();
  await assertInert(page);

  await page.getByRole("tab", { name: "Artifacts" }).click();
  for (const name of ["notes.md", "page.html", "picture.svg"]) {
    await button(page, name).click();
    await assertPreview(page.getByRole("dialog"), name);
    await page.keyboard.press("Escape");
  }

  for (const name of Object.keys(files)) {
    await navLink(page, "Files").click();
    await page.getByRole("link", { name, exact: true }).click();
    await assertPreview(page.getByRole("main"), name);
  }
});
