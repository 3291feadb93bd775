import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { api, button, consoleTest } from "./support/console.js";

const TOPIC = "topic-0123456789";
/** As a number, it would lose its first digit. */
const TOKEN = "09876543210987";

consoleTest("a channel is added, tried and removed, and its keys never come back", async ({ t, page }) => {
  /** @type {{authorization?: string, occasion: string}[]} */
  const received = [];
  let status = 404;
  const service = createServer(async (request, response) => {
    const { occasion } = await json(request);
    received.push({ authorization: request.headers.authorization, occasion });
    response.writeHead(status).end(`Cannot POST ${request.url}`);
  }).listen(0, "127.0.0.1");
  t.after(() => service.close());
  await once(service, "listening");

  const dialog = page.getByRole("dialog");
  await page.goto("/#/settings/channels");
  await button(page, "Add a channel").click();
  await dialog.getByLabel("Service").selectOption("webhook");
  await dialog.getByLabel("Name").fill("on call");
  await dialog.getByLabel("Address").fill(`http://127.0.0.1:${service.address().port}/${TOPIC}`);
  await dialog.getByLabel("Token (optional)").fill(TOKEN);
  await dialog.getByLabel("Pauses").uncheck();
  await button(dialog, "Add").click();
  await dialog.getByText("a channel's name is ASCII letters").waitFor();
  await dialog.getByLabel("Name").fill("oncall");
  await button(dialog, "Add").click();
  await page.getByText("Webhook · Questions · Completions · Failures").waitFor();

  await button(page, "Test").click();
  await page.getByText("The test message was not delivered: it answered 404").waitFor();
  const answers = [await page.content(), await api(page, "GET", "/channels"), await api(page, "GET", "/settings")];
  assert.doesNotMatch(JSON.stringify(answers), new RegExp(`${TOPIC}|${TOKEN}`));
  status = 200;
  await button(page, "Test").click();
  await dialog.getByText("The service has taken the test message.").waitFor();
  assert.deepEqual(received.at(-1), { authorization: `Bearer ${TOKEN}`, occasion: "test" });
  await button(dialog, "Close").click();

  await button(page, "Delete oncall").click();
  await button(dialog, "Delete").click();
  await page.getByText("No channels yet").waitFor();
  assert.doesNotMatch((await api(page, "GET", "/settings")).yaml, /oncall/);
});

consoleTest("a member is offered no channels", async ({ page, newPage }) => {
  await api(page, "PUT", "/registration", { open: true });
  const member = await newPage();
  await api(member, "POST", "/register", { name: "bo", password: "a first long password" });
  await member.goto("/#/settings/channels");
  await member.getByRole("heading", { name: "General" }).waitFor();
  assert.equal(await member.locator('a[href="#/settings/channels"]').count(), 0);
  assert.equal((await member.request.get("/api/channels")).status(), 403);
});
