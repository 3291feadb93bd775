import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { fileHref } from "../lib/router.js";
import { store } from "../lib/store.js";
import { button, linkButton } from "../ui/buttons.js";
import { lineCounts, linesView, patchLines } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import { callout, emptyState, fold, section } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { badge } from "../ui/status.js";

const TONES = { added: "good", deleted: "bad", changed: "idle" };
/** The server compares the workspace anew for each page, so pages are as long as it allows. */
const PAGE_LENGTH = 500;

/** @param {Change["author"]} author */
function doubtBadge(author) {
  if (author === "probably_run") return badge(t("changes.inferred"), "idle", t("changes.inferredHint"));
  return author === "mixed" && badge(t("changes.mixed"), "warn", t("changes.mixedHint"));
}

/** @param {string} workspace @param {Change} entry @param {boolean} open */
function drawChange(workspace, { path, change, author, patch }, open) {
  const lines = patchLines(patch);
  const summary = [
    icon("diff"),
    h("span.clip.line-title", { title: path }, path),
    badge(t(`change.${change}`), TONES[change]),
    doubtBadge(author),
    lineCounts(lines),
  ];
  return h(
    "div.change",
    fold(summary, () => linesView(lines), { open }),
    change !== "deleted" && linkButton(t("changes.open"), fileHref(workspace, path), { icon: "file", bare: true }),
  );
}

/**
 * Each file is one row, which unfolds to its patch.
 * @param {string} workspace
 * @param {Change[]} changes
 * @param {boolean} hasMore
 */
function fileList(workspace, changes, hasMore) {
  const isSingle = changes.length === 1;
  const rows = changes.map((change) => drawChange(workspace, change, isSingle));
  const list = h("div.list", rows);
  function toggleAll() {
    const folds = [...list.querySelectorAll("details")];
    const open = folds.some((details) => !details.open);
    for (const details of folds) details.open = open;
  }
  const total = h(
    "div.change-total",
    h("strong", t(hasMore ? "receipt.manyFiles" : "receipt.files", { count: changes.length })),
    !hasMore && lineCounts(changes.flatMap(({ patch }) => patchLines(patch))),
    h("span.grow"),
    !isSingle && button(t("changes.toggleAll"), toggleAll, { kind: "quiet" }),
  );
  return [total, list];
}

/** @param {RunModel} model @param {AbortSignal} signal @returns {View} */
export function changesView({ base, workspace, run }, signal) {
  /** The run's last event when the workspace was compared. */
  const comparedAt = store(run.get().last_seq);
  let pages = 1;

  /** @returns {Promise<Page<Change>>} */
  async function load() {
    comparedAt.set(run.get().last_seq);
    const items = [];
    /** @type {string | null} */
    let next = null;
    for (let count = 0; count < pages; count++) {
      /** @type {Page<Change>} */
      const page = await get(`${base}/diff`, { limit: PAGE_LENGTH, cursor: next });
      items.push(...page.items);
      next = page.next;
      if (!next) break;
    }
    return { items, next };
  }

  function showMore() {
    pages++;
    return content.reload();
  }

  /** @param {Page<Change>} page */
  function draw({ items, next }) {
    const hasMore = next !== null;
    const own = items.filter(({ author }) => author !== "unknown");
    const doubtful = items.filter(({ author }) => author === "unknown");
    const doubt = { title: t("changes.unknown"), hint: t("changes.unknownHint") };
    return [
      items.length === 0 && emptyState("diff", t("changes.empty"), t("changes.emptyText")),
      own.length > 0 && fileList(workspace, own, hasMore),
      doubtful.length > 0 && section(doubt, fileList(workspace, doubtful, hasMore)),
      hasMore && button(t("common.more"), showMore),
    ];
  }

  /** @type {Loaded} */
  const content = loaded(load, draw);
  // Comparing the workspace is costly, and would move what is being read, so it is done only on request.
  const actions = button(t("common.refresh"), content.reload);
  const stale = callout("info", t("changes.stale"));
  const markStale = () => (stale.hidden = run.get().last_seq === comparedAt.get());
  run.watch(markStale, signal);
  comparedAt.watch(markStale, signal);

  const heading = { title: t("changes.title"), hint: t("changes.scope"), actions };
  return { element: h("div.scroll", h("div.page", section(heading, stale, content.element))) };
}
