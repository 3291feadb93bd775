import assert from "node:assert/strict";
import { api, assertShownOnce, button, completed, consoleTest, OWNER, submitTask } from "./support/console.js";

const KEY = "a-key-for-the-mock-provider";

async function createOwner(page, server) {
  await page.goto(server.setupLink);
  await page.getByLabel("Username").fill(OWNER.name);
  await page.getByLabel("Password").fill(OWNER.password);
  await button(page, "Create account").click();
  await page.getByRole("heading", { name: "Welcome to Longhaul" }).waitFor();
}

consoleTest(
  "the first visitor becomes the owner, adds and tests a provider, and runs a task",
  async ({ page, server, provider, newPage }) => {
    await page.goto("/");
    await page.getByRole("heading", { name: "This server has no owner yet" }).waitFor();
    await createOwner(page, server);
    assert.equal(page.url(), `${server.url}/#/`, "the code leaves the address bar");

    await page.getByRole("button", { name: "Add a provider" }).click();
    const form = page.getByRole("dialog");
    await form.getByLabel("Provider", { exact: true }).selectOption({ label: "Another compatible server" });
    await form.getByLabel("Address").fill(provider.url);
    await form.getByLabel("Model", { exact: true }).fill("mock");
    await form.getByLabel("API key").fill(KEY);
    await button(form, "Test").click();
    const probe = await provider.next();
    assert.equal(probe.headers.authorization, `Bearer ${KEY}`);
    probe.finish("OK", ...(probe.body.tools ?? []).map((tool) => [tool.function.name, {}]));
    await form.getByText("The model answered.").waitFor();
    assert.equal((await api(page, "GET", "/models")).ready, false, "a test saves nothing");
    await button(form, "Save").click();

    await submitTask(page, "Say hello");
    const request = await provider.reply("Hello from the **mock**.");
    assert.equal(request.body.model, "mock");
    assert.equal(request.headers.authorization, `Bearer ${KEY}`);
    await completed(page);
    await assertShownOnce(page, "Say hello", "Hello from the mock.");
    assert.equal(await page.getByText("Scripted").count(), 0);
    assert.ok(!JSON.stringify(await api(page, "GET", "/settings")).includes(KEY), "the key cannot be read back");

    const latecomer = await newPage();
    await latecomer.goto(server.setupLink);
    await latecomer.getByRole("heading", { name: "Log in to Longhaul" }).waitFor();
  },
  { fresh: true },
);

consoleTest(
  "a demo runs without a model, and is marked as scripted",
  async ({ page, server }) => {
    await createOwner(page, server);
    await page.getByRole("button", { name: "Totals five bills into a report." }).click();
    await completed(page);
    await page.locator(".run-title").getByText("Scripted").waitFor();
    await page.getByRole("navigation", { name: "History" }).getByText("Scripted").waitFor();
    await page.getByRole("tab", { name: "Changes" }).click();
    await page.getByRole("tabpanel", { name: "Changes" }).getByText("report.md").waitFor();
  },
  { fresh: true },
);
