import { loadWorkspaces, workspaceSelect } from "../compose/workspaces.js";
import { withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { baseName, dotted, oneLine, relative, runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { ignoreApiError } from "../lib/poll.js";
import { eventHref, rewriteAddress, runHref } from "../lib/router.js";
import { findRun } from "../shell/live.js";
import { input } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { emptyState, listRow, section, titledPage } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { glance, runMarks, shownStatus, statusBadge } from "../ui/status.js";

const TYPING_PAUSE_MS = 250;

/** @param {string} text @param {string} query */
function highlight(text, query) {
  const words = query.split(/\s+/).map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  return text.split(new RegExp(`(${words.join("|")})`, "i")).map((part, index) => (index % 2 ? h("mark", part) : part));
}

/** @param {string} query */
function matchingRuns(query) {
  /** @param {Run} run */
  const draw = (run) =>
    listRow({
      title: h("a.clip.cover", { href: runHref(run.id) }, highlight(oneLine(runTitle(run.task)), query)),
      marks: runMarks(glance(run)),
      detail: dotted(baseName(run.workspace), run.system, relative(run.updated)),
      actions: statusBadge(shownStatus(run)),
    });
  return pagedList("/runs", { q: query, limit: 10 }, draw, h("p.muted", t("search.noRuns"))).element;
}

/** @param {string} query @param {string} workspace */
function matchingEvents(query, workspace) {
  /** @type {Map<string, Promise<Run>>} */
  const found = new Map();
  /** @param {Hit} hit */
  function draw(hit) {
    const link = h("a.clip.cover", { href: eventHref(hit.run, hit.seq) }, hit.run);
    const marks = h("span.contents");
    if (!found.has(hit.run)) found.set(hit.run, findRun(hit.run));
    found.get(hit.run)?.then((run) => {
      fill(link, oneLine(runTitle(run.task)));
      fill(marks, runMarks(glance(run)));
    }, ignoreApiError);
    return listRow({
      title: link,
      marks,
      detail: [
        h("div.excerpt", highlight(hit.lines.filter((line) => line.trim()).join("\n"), query)),
        dotted(hit.source, `#${hit.seq}`, relative(hit.time)),
      ],
    });
  }
  return pagedList("/search", { q: query, workspace, limit: 30 }, draw, h("p.muted", t("search.noEvents"))).element;
}

/** @param {Route} route @param {AbortSignal} signal @returns {View} */
export function searchPage(route, signal) {
  const label = t("search.placeholder");
  const box = input("q", { type: "search", value: route.query.q, placeholder: label, "aria-label": label });
  queueMicrotask(() => box.focus());

  /** @param {Awaited<ReturnType<typeof loadWorkspaces>>} workspaces */
  function draw(workspaces) {
    const [tasks, events] = [h("div"), h("div")];
    const workspace = workspaceSelect(workspaces, search);
    const prompt = emptyState("search", t("search.empty"), t("search.emptyText"));
    const sections = h(
      "div.stack.loose",
      section({ title: t("search.runs") }, tasks),
      section({ title: t("search.events"), actions: workspace }, events),
    );
    function search() {
      if (signal.aborted) return;
      const query = box.value.trim();
      rewriteAddress(withQuery("#/search", { q: query, workspace: query && workspace.value }));
      prompt.hidden = !!query;
      sections.hidden = !query;
      fill(tasks, query && matchingRuns(query));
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
  const results = loaded(() => loadWorkspaces(route.query.workspace), draw);
  return { element: titledPage(t("nav.search"), null, h("div.search-box", icon("search"), box), results.element) };
}
