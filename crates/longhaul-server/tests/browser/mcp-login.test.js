import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { api, button, consoleTest } from "./support/console.js";
import { PATIENCE_MS } from "./support/patience.js";

const SERVER = join(import.meta.dirname, "../../../longhaul/tests/servers/oauth.js");

/** Starts a sign-in, and returns the address to which the service then sends a browser. */
async function agree(page, label = "Sign in") {
  await button(page, label).click();
  await page.getByText("closes by itself").waitFor();
  const link = await page.getByRole("link", { name: "Continue at" }).getAttribute("href");
  const answer = await fetch(link, { redirect: "manual" });
  return answer.headers.get("location");
}

consoleTest("the admin signs in to an MCP server from this machine or another, and out again", async ({ t, page }) => {
  const service = spawn(process.execPath, [SERVER], { stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => service.kill());
  const [port] = await once(createInterface(service.stdout), "line", { signal: AbortSignal.timeout(PATIENCE_MS) });
  await api(page, "PUT", "/mcp/notes", { url: `http://127.0.0.1:${port}/mcp` });
  await page.goto("/#/settings/mcp");
  const problem = async () => (await api(page, "POST", "/mcp/notes/test")).problem;

  await fetch(await agree(page));
  await page.getByText("Signed in", { exact: true }).waitFor();
  assert.equal(await problem(), null);

  await fetch(await agree(page, "Sign in again"));
  await page.getByText("closes by itself").waitFor({ state: "hidden" });
  assert.equal(await problem(), null);

  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  assert.match(await problem(), /Sign in under Settings → MCP servers/);

  const address = await agree(page);
  await page.getByLabel("Final address").fill(address.replace("state=", "state=x"));
  await button(page, "Finish").click();
  await page.getByText("from another sign-in").waitFor();
  await page.getByLabel("Final address").fill(address);
  await button(page, "Finish").click();
  await page.getByText("Signed in", { exact: true }).waitFor();
  assert.equal(await problem(), null);

  await api(page, "DELETE", "/mcp/notes");
  const log = await (await fetch(`http://127.0.0.1:${port}/log`)).json();
  assert.equal(log.filter((event) => event === "revoke").length, 2);
});
