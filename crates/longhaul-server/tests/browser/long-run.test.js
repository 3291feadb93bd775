import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { api, button, completed, consoleTest, conversation, openRun } from "./support/console.js";
import { PATIENCE_MS } from "./support/patience.js";

const EVENTS = 100_000;
/** The whole run would take 200 pages of the largest size. */
const MAX_PAGES_TO_OPEN = 10;
/** A page that kept all that it scrolled through would have about 17,000 elements. */
const [EVENTS_TO_SCROLL, MOST_ELEMENTS] = [1500, 10_000];

/** Repeats the first step of the journal's only run, from its reply up to the next, until the run is long enough. */
const LENGTHEN = `
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
(run,) = db.execute("SELECT number FROM runs").fetchone()
rows = db.execute("SELECT time, agent, body FROM events ORDER BY seq").fetchall()
start, end = [index for index, row in enumerate(rows) if row[2].startswith('{"type":"replied"')]
steps = (int(sys.argv[2]) - len(rows)) // (end - start) + 2
middle = [
    (time, agent, body.replace("Entry 0", f"Entry {step}").replace('"call_', f'"call_{step}_'))
    for step in range(steps)
    for time, agent, body in rows[start:end]
]
rows = rows[:start] + middle + rows[end:]
for table in "events", "snapshots", "views":
    db.execute(f"DELETE FROM {table}")
db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", ((run, seq, *row) for seq, row in enumerate(rows, 1)))
db.execute("UPDATE runs SET last_seq = ?, steps = ?", (len(rows), steps + 1))
db.commit()
db.close()
`;

/** Runs in the page: notes when the end of the run is first painted. */
function timeOpening() {
  new MutationObserver((_, observer) => {
    if (!document.querySelector("[data-type=run_finished]")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.openedAfter = performance.now())));
  }).observe(document, { childList: true, subtree: true });
}

/** Runs in the page: scrolls by `pixels` a frame until the rows have moved on by `events`. */
async function scrollThrough(feed, { pixels, events }) {
  const entries = () => [...feed.textContent.matchAll(/Entry (\d+)/g)].map((match) => Number(match[1]));
  const edge = () => Number([...feed.querySelectorAll("[data-seq]")].at(pixels < 0 ? 0 : -1).dataset.seq);
  const [from, gaps] = [edge(), []];
  let [elements, before] = [0, await new Promise(requestAnimationFrame)];
  while (Math.abs(edge() - from) < events) {
    feed.scrollTop += pixels;
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - before);
    before = now;
    elements = Math.max(elements, document.getElementsByTagName("*").length);
  }
  return { gaps: gaps.sort((a, b) => a - b), elements, entries: entries() };
}

async function isInView(locator) {
  const box = await locator.boundingBox();
  const frame = await conversation(locator.page()).boundingBox();
  return box !== null && box.y >= frame.y && box.y + box.height <= frame.y + frame.height;
}

async function assertInView(locator) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await isInView(locator))) {
    assert.ok(Date.now() < deadline, `${locator} is out of view`);
    await sleep(100);
  }
}

consoleTest("a run of 100,000 events opens at its end, scrolls in a bounded page, and jumps", async (setup) => {
  const { t, page, server, provider } = setup;
  const id = await openRun(page, "Audit the ledger");
  await provider.reply("Entry 0 is **next**.", ["calculate", { expression: "12 + 30" }]);
  await provider.reply("The ledger balances.");
  await completed(page);
  await page.goto("about:blank");
  await server.stop("SIGTERM");
  execFileSync("python3", ["-c", LENGTHEN, join(server.home, "journal.db"), String(EVENTS)]);
  await server.start();
  const { last_seq } = await api(page, "GET", `/runs/${id}`);
  assert.ok(last_seq >= EVENTS);

  let pages = 0;
  page.on("request", (request) => {
    if (request.url().includes("/history")) pages += 1;
  });
  await page.addInitScript(timeOpening);
  await page.goto(`/#/runs/${id}`);
  const opened = await (await page.waitForFunction(() => window.openedAfter)).jsonValue();
  t.diagnostic(`${last_seq} events opened in ${Math.round(opened)} ms`);
  assert.ok(pages <= MAX_PAGES_TO_OPEN, `It read ${pages} pages of history to open.`);
  const feed = conversation(page);
  await assertInView(feed.getByText("The ledger balances."));

  async function scroll(direction, pixels) {
    const { gaps, elements, entries } = await feed.evaluate(scrollThrough, { pixels, events: EVENTS_TO_SCROLL });
    const [median, p95, longest] = [0.5, 0.95, 1].map((share) => Math.round(gaps[Math.ceil(share * gaps.length) - 1]));
    t.diagnostic(
      `Scrolling ${direction}, ${gaps.length} frames: gaps of ${median} ms (median), ${p95} ms (95%), ` +
        `${longest} ms (longest); at most ${elements} elements`,
    );
    assert.ok(elements < MOST_ELEMENTS, `The page grew to ${elements} elements.`);
    assert.ok(entries.length > 30, `Only ${entries.length} steps are drawn.`);
    assert.deepEqual(
      entries,
      entries.map((_, index) => entries[0] + index),
      "no step is doubled or missing",
    );
  }

  await scroll("up", -300);
  await button(page, "Jump to the start").click();
  await assertInView(feed.getByText("Audit the ledger"));
  await scroll("down", 300);
  await button(page, "Jump to the latest").click();
  await assertInView(feed.getByText("The ledger balances."));
});
