import { getAll, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { baseName, dotted, oneLine, relative, runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { ignoreApiError } from "../lib/poll.js";
import { rewriteAddress, runHref } from "../lib/router.js";
import { excerptOf, markWords, matchHref } from "../run/matches.js";
import { findRun } from "../shell/live.js";
import { input, select } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { emptyState, listRow, section, titledPage } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { badge, glance, runMarks, shownStatus, statusBadge } from "../ui/status.js";

const TYPING_PAUSE_MS = 250;

/** @param {string} query @param {string} workspace Empty for all. */
function matchingRuns(query, workspace) {
  /** @param {Run} run */
  const draw = (run) =>
    listRow({
      title: markWords(h("a.clip.cover", { href: runHref(run.id) }, oneLine(runTitle(run.task))), [query]),
      marks: runMarks(glance(run)),
      detail: dotted(baseName(run.workspace), run.system, relative(run.updated)),
      actions: statusBadge(shownStatus(run)),
    });
  return pagedList("/runs", { q: query, workspace, limit: 10 }, draw, h("p.muted", t("search.noRuns"))).element;
}

/** @param {string} query @param {string} workspace Empty for all. */
function matchingEvents(query, workspace) {
  /** @type {Map<string, Promise<Run>>} */
  const found = new Map();
  /** @param {Hit} hit */
  function draw(hit) {
    const { text, quote } = excerptOf(hit);
    const link = h("a.clip.cover", { href: matchHref(hit, quote) }, hit.run);
    const marks = h("span.contents");
    const origin = dotted(hit.source, `#${hit.shown_at}`, relative(hit.time));
    const place = h("span", origin);
    if (!found.has(hit.run)) found.set(hit.run, findRun(hit.run));
    found.get(hit.run)?.then((run) => {
      fill(link, oneLine(runTitle(run.task)));
      fill(marks, runMarks(glance(run)));
      fill(place, dotted(baseName(run.workspace), origin));
    }, ignoreApiError);
    return listRow({
      title: link,
      marks: [!hit.complete && badge(t("search.partial"), "warn", t("search.partialHint")), marks],
      detail: [markWords(h("div.excerpt", text), hit.words), place],
    });
  }
  const wanted = { q: query, workspace, all: !workspace, limit: 30 };
  return pagedList("/search", wanted, draw, h("p.muted", t("search.noEvents"))).element;
}

/**
 * Narrows the search to one workspace. Its first entry, whose value is empty, stands for all.
 * @param {Workspace[]} workspaces
 * @param {string} current
 * @param {() => void} onchange
 */
function workspaceFilter(workspaces, current, onchange) {
  const options = workspaces.map(({ name, path }) => {
    const isShared = workspaces.some((other) => other.name === name && other.path !== path);
    return [path, isShared ? path : name];
  });
  if (current && !workspaces.some(({ path }) => path === current)) options.push([current, current]);
  const props = { "aria-label": t("workspace.label"), onchange };
  return select("workspace", [["", t("search.allWorkspaces")], ...options], current, props);
}

/** @param {Route} route @param {AbortSignal} signal @returns {View} */
export function searchPage(route, signal) {
  const label = t("search.placeholder");
  const box = input("q", { type: "search", value: route.query.q, placeholder: label, "aria-label": label });
  queueMicrotask(() => box.focus());

  /** @param {Workspace[]} workspaces */
  function draw(workspaces) {
    const [tasks, events] = [h("div"), h("div")];
    const workspace = workspaceFilter(workspaces, route.query.workspace ?? "", search);
    const prompt = emptyState("search", t("search.empty"), t("search.emptyText"));
    const sections = h(
      "div.stack.loose",
      section({ title: t("search.runs"), actions: workspace }, tasks),
      section({ title: t("search.events") }, events),
    );
    function search() {
      if (signal.aborted) return;
      const query = box.value.trim();
      rewriteAddress(withQuery("#/search", { q: query, workspace: query && workspace.value }));
      prompt.hidden = !!query;
      sections.hidden = !query;
      fill(tasks, query && matchingRuns(query, workspace.value));
      fill(events, query && matchingEvents(query, workspace.value));
    }
    let timer = 0;
    box.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(search, TYPING_PAUSE_MS);
    });
    search();
    return [prompt, sections];
  }
  const results = loaded(() => getAll("/workspaces"), draw);
  return { element: titledPage(t("nav.search"), null, h("div.search-box", icon("search"), box), results.element) };
}
