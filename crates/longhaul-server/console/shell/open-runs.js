// The conversations that are open in tabs.
import { h } from "../lib/dom.js";
import { oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { currentRoute, go, runHref } from "../lib/router.js";
import { personal } from "../lib/storage.js";
import { store } from "../lib/store.js";
import { button } from "../ui/buttons.js";
import { glance, runMarks, statusDot } from "../ui/status.js";
import { tabList } from "../ui/tabs.js";
import { knownRun, runs } from "./live.js";

const MOST_TABS = 12;
const open = store(/** @type {Glance[]} */ ([]));

/** @param {Glance[]} tabs */
function save(tabs) {
  personal.set("tabs", tabs);
  open.set(tabs);
}

export function currentRunId() {
  const [page, id] = currentRoute().parts;
  return page === "runs" ? id : undefined;
}

/** @param {Run} run */
export function openTab(run) {
  const tabs = open.get();
  if (!tabs.some((tab) => tab.id === run.id)) save([...tabs, glance(run)].slice(-MOST_TABS));
}

/** @param {string} id */
export function dropTab(id) {
  save(open.get().filter((tab) => tab.id !== id));
}

/**
 * Closes a tab, and shows its neighbour if it was the current one.
 * @param {string} id
 */
export function closeTab(id) {
  const place = open.get().findIndex((tab) => tab.id === id);
  dropTab(id);
  if (id !== currentRunId()) return;
  const neighbour = open.get()[place] ?? open.get().at(-1);
  go(neighbour ? runHref(neighbour.id) : "#/");
}

/** @param {1 | -1} step */
export function cycleTabs(step) {
  const tabs = open.get();
  const place = tabs.findIndex((tab) => tab.id === currentRunId());
  const next = tabs.at((Math.max(place, step < 0 ? 0 : -1) + step) % tabs.length);
  if (next) go(runHref(next.id));
}

/** @param {Glance & {current: boolean}} tab */
function drawTab(tab) {
  const props = { href: runHref(tab.id), role: "tab", "aria-selected": tab.current, title: tab.task };
  const link = h("a", props, statusDot(tab.status), h("span.clip", oneLine(tab.task)), runMarks(tab));
  link.addEventListener("keydown", (event) => event.key === "Delete" && closeTab(tab.id));
  link.addEventListener("auxclick", (event) => {
    if (event.button !== 1) return;
    event.preventDefault();
    closeTab(tab.id);
  });
  const close = button(t("shell.closeTab"), () => closeTab(tab.id), { icon: "close", bare: true });
  if (tab.current)
    requestAnimationFrame(() => link.parentElement?.scrollIntoView({ block: "nearest", inline: "nearest" }));
  return h("div.run-tab", { role: "presentation" }, link, close);
}

/** @param {AbortSignal} signal */
export function tabStrip(signal) {
  const element = tabList(t("shell.openRuns"), "run-tabs");
  const show = keyedList(element, { key: (tab) => tab.id, draw: drawTab });
  /** @param {Glance} tab */
  function freshen(tab) {
    const run = knownRun(tab.id);
    return { ...(run ? glance(run) : tab), current: tab.id === currentRunId() };
  }
  const draw = () => show(open.get().map(freshen));
  open.set(personal.get("tabs", []));
  open.watch(draw, signal);
  runs.watch(draw, signal);
  addEventListener("hashchange", draw, { signal });
  return element;
}
