import { h } from "../lib/dom.js";
import { baseName, oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { runHref } from "../lib/router.js";
import { personal } from "../lib/storage.js";
import { button } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { glance, runMarks, statusDot } from "../ui/status.js";
import { loadOlderRuns, runs } from "./live.js";
import { currentRunId } from "./open-runs.js";

/** @typedef {{workspace: string, open: boolean} | Glance & {current: boolean}} Entry */

/**
 * The user's runs, grouped by workspace.
 * @param {AbortSignal} signal
 */
export function runHistory(signal) {
  const closed = new Set(personal.get("closed-workspaces", /** @type {string[]} */ ([])));
  const list = h("div");
  const empty = h("p.muted", t("shell.noRuns"));
  const more = button(t("common.more"), loadOlderRuns, { kind: "quiet" });

  /** @param {string} workspace */
  function toggle(workspace) {
    if (!closed.delete(workspace)) closed.add(workspace);
    personal.set("closed-workspaces", [...closed]);
    draw();
  }

  /** @param {Entry} entry */
  function drawEntry(entry) {
    if ("workspace" in entry) {
      const props = {
        type: "button",
        title: entry.workspace,
        "aria-expanded": entry.open,
        onclick: () => toggle(entry.workspace),
      };
      return h("button.history-group", props, h("span.clip", baseName(entry.workspace)), icon("chevron"));
    }
    const props = { href: runHref(entry.id), title: entry.task, "aria-current": entry.current ? "page" : null };
    return h("a.nav-link", props, statusDot(entry.status), h("span.clip.grow", oneLine(entry.task)), runMarks(entry));
  }

  const show = keyedList(list, {
    key: (entry) => ("workspace" in entry ? entry.workspace : entry.id),
    draw: drawEntry,
  });

  function draw() {
    const page = runs.get();
    const all = page?.items ?? [];
    const current = currentRunId();
    const entries = [...new Set(all.map((run) => run.workspace))].flatMap((workspace) => {
      const open = !closed.has(workspace);
      const members = open ? all.filter((run) => run.workspace === workspace) : [];
      return [{ workspace, open }, ...members.map((run) => ({ ...glance(run), current: run.id === current }))];
    });
    show(entries);
    empty.hidden = !page || all.length > 0;
    more.hidden = !page?.next;
  }

  runs.watch(draw, signal);
  addEventListener("hashchange", draw, { signal });
  return h("nav.history", { "aria-label": t("shell.history") }, list, empty, more);
}
