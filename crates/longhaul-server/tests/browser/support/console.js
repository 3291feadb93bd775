// Sets each test up with a provider, a server and watched pages, and names the parts of the console that most use.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { chromium } from "playwright-core";
import { MAX_TEST_MS, PATIENCE_MS } from "./patience.js";
import { startProvider } from "./provider.js";
import { createServer } from "./server.js";

export const OWNER = { name: "ada", password: "correct horse battery" };

const onPath = (name) => (process.env.PATH ?? "").split(delimiter).map((folder) => join(folder, name));
const executablePath = process.env.CHROMIUM || ["chromium", "chromium-browser"].flatMap(onPath).find(existsSync);
if (!executablePath) throw new Error("There is no chromium on PATH. Install it, or set CHROMIUM.");
const DISABLED_FEATURES = [
  // Every new context would load the address bar's popups, which takes about a second of processor time.
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "WebUIOmniboxFullPopup",
  // This list replaces Playwright's own. Of that, these keep the browser off the network and its pages predictable.
  "AimEnabled",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
];
const browser = await chromium.launch({
  executablePath,
  args: ["--disable-background-networking", "--disable-component-update", `--disable-features=${DISABLED_FEATURES}`],
});
after(() => browser.close());

/** Adds to `faults` whatever no page of `context` may ever do. */
async function watch(context, origin, faults) {
  context.on("weberror", (error) => faults.push(`Uncaught: ${error.error().stack}`));
  context.on("request", (request) => {
    const url = new URL(request.url());
    // The browser's PDF viewer loads its own parts, which no page can ask for.
    const isLocal = ["data:", "chrome:", "chrome-extension:"].includes(url.protocol);
    if (!isLocal && url.origin !== origin) faults.push(`Request to another origin: ${url}`);
  });
  context.on("dialog", (dialog) => {
    faults.push(`A script opened a dialog: ${dialog.message()}`);
    return dialog.dismiss();
  });
  await context.exposeFunction("reportFault", (text) => faults.push(text));
  await context.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) =>
      window.reportFault(`CSP violation: ${event.violatedDirective}, ${event.blockedURI}`),
    ),
  );
}

/**
 * A test whose `body` gets `{t, server, provider, page, newPage}`. The provider is the default model and `page` is
 * logged in as the owner, unless `fresh` asks for a server as it is first installed. Other options go to the browser.
 */
export function consoleTest(name, body, { fresh = false, ...options } = {}) {
  test(name, { timeout: MAX_TEST_MS }, async (t) => {
    const provider = await startProvider();
    const server = createServer(fresh ? null : { model: { id: "mock", base_url: provider.url } });
    const [contexts, faults] = [[], []];
    t.after(async () => {
      await Promise.all(contexts.map((context) => context.close()));
      await server.remove();
      provider.close();
    });
    await server.start();

    /** A page that shares no cookies or storage with the others. */
    async function newPage() {
      const defaults = { baseURL: server.url, locale: "en-US", viewport: { width: 1360, height: 860 } };
      const context = await browser.newContext({ ...defaults, ...options });
      contexts.push(context);
      context.setDefaultTimeout(PATIENCE_MS);
      await watch(context, server.url, faults);
      return context.newPage();
    }

    const page = await newPage();
    if (!fresh) await api(page, "POST", "/setup", { ...OWNER, code: server.setupLink.split("/").at(-1) });
    try {
      await body({ t, server, provider, page, newPage });
    } catch (error) {
      const shown = await page.locator("body").ariaSnapshot({ timeout: 2000 }).catch(String);
      t.diagnostic(`Faults: ${JSON.stringify(faults)}. The page showed:\n${shown.slice(0, 5000)}`);
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}

/** Calls the API with the login of `page`. */
export async function api(page, method, path, data) {
  const response = await page.request.fetch(`/api${path}`, { method, data });
  assert.ok(response.ok(), `${method} ${path}: ${await response.text()}`);
  return response.json();
}

/** Starts a run through the API, opens it, and returns its id. */
export async function openRun(page, task, choices) {
  const { run_id } = await api(page, "POST", "/runs", { task, ...choices });
  await page.goto(`/#/runs/${run_id}`);
  return run_id;
}

/** Starts a run from the form that `page` shows, and returns its id. */
export async function submitTask(page, task) {
  await page.getByRole("textbox", { name: "Describe the task" }).fill(task);
  await button(page, "Start run").click();
  await page.getByRole("heading", { name: task }).waitFor();
  return page.url().split("/").at(-1);
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const navLink = (page, name) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name });
export const conversation = (page) => page.getByRole("region", { name: "Conversation" });

/** Waits for the line that ends a completed turn. */
export const completed = (page) =>
  conversation(page)
    .getByText(/^Completed · /)
    .waitFor();

/** Asserts that the conversation has each of `texts` exactly once, and in this order. */
export async function assertShownOnce(page, ...texts) {
  const shown = await conversation(page).innerText();
  const pattern = new RegExp(texts.map((text) => text.replace(/[^\w\s]/g, "\\$&")).join("|"), "g");
  assert.deepEqual(shown.match(pattern), texts, `Expected ${JSON.stringify(texts)} once each in:\n${shown}`);
}
