import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { api, assertShownOnce, button, completed, consoleTest, conversation, openRun } from "./support/console.js";

const shown = (page, text) => conversation(page).getByText(text).waitFor();
const append = ["write_file", { path: "log.txt", content: "one line\n", append: true }];

consoleTest("a reload in mid-stream shows the text so far once, and the reply completes", async (setup) => {
  const { page, provider } = setup;
  await openRun(page, "Name some birds");
  const reply = await provider.next();
  reply.say("Avocet, ");
  await shown(page, "Avocet,");
  reply.say("bittern, ");
  await shown(page, "bittern,");
  await page.getByRole("textbox", { name: "Message" }).fill("half typed");

  await page.reload();
  await shown(page, "bittern,");
  await assertShownOnce(page, "Name some birds", "Avocet", "bittern");
  assert.equal(await page.getByRole("textbox", { name: "Message" }).inputValue(), "half typed");

  reply.say("curlew, ");
  await shown(page, "curlew,");
  await assertShownOnce(page, "Avocet", "bittern", "curlew");
  reply.finish("dunlin.");
  await completed(page);
  await assertShownOnce(page, "Name some birds", "Avocet", "bittern", "curlew", "dunlin");
  assert.equal(provider.requests.length, 1);
});

for (const signal of ["SIGTERM", "SIGKILL"]) {
  consoleTest(`the page recovers by itself when ${signal} ends the server in mid-run`, async (setup) => {
    const { page, server, provider } = setup;
    const id = await openRun(page, "Keep a log", { approve: "auto" });
    await provider.reply("First I write.", append);
    (await provider.next()).say("Words that are lost");
    await shown(page, "Words that are lost");
    await page.evaluate(() => (window.neverReloaded = true));

    const banner = page.getByText("Reconnecting…");
    await server.stop(signal);
    await banner.waitFor();
    await page.getByText("Working…").waitFor({ state: "hidden" });
    await server.start();
    const again = await provider.next();
    again.say("Back again, ");
    await shown(page, "Back again,");
    await banner.waitFor({ state: "hidden" });
    assert.doesNotMatch(await conversation(page).innerText(), /Words that are lost/);
    again.finish("and finished.");
    await completed(page);

    await assertShownOnce(page, "Keep a log", "First I write.", "write_file", "Back again,", "and finished.");
    assert.equal(readFileSync(join(server.workspace, "log.txt"), "utf8"), "one line\n");
    assert.equal(provider.requests.length, 3);
    assert.equal((await api(page, "GET", `/runs/${id}`)).status, "completed");
    assert.ok(await page.evaluate(() => window.neverReloaded));

    const rows = () => page.locator("[data-seq]").evaluateAll((all) => all.map((row) => row.dataset.seq));
    const followed = await rows();
    await page.reload();
    await completed(page);
    assert.deepEqual(followed, await rows(), "the page that lived through it has the rows of a fresh one");
  });
}

consoleTest("an approval that waits through a restart can still be given", async ({ page, server, provider }) => {
  await openRun(page, "Keep a log");
  await provider.reply("", append);
  await button(page, "Allow").waitFor();

  await server.stop("SIGKILL");
  await page.getByText("Reconnecting…").waitFor();
  await server.start();
  await page.getByText("Reconnecting…").waitFor({ state: "hidden" });
  await button(page, "Allow").click();
  await provider.reply("It is written.");
  await completed(page);
  assert.equal(readFileSync(join(server.workspace, "log.txt"), "utf8"), "one line\n");
});
