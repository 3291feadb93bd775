import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { fileHref } from "../lib/router.js";
import { button, linkButton } from "../ui/buttons.js";
import { lineCounts, linesView, patchLines } from "../ui/code.js";
import { icon } from "../ui/icons.js";
import { emptyState, fold, section } from "../ui/layout.js";
import { pagedList } from "../ui/loading.js";
import { badge } from "../ui/status.js";

const TONES = { added: "good", deleted: "bad", changed: "idle" };
/** Longer patches start folded. */
const MOST_LINES_OPEN = 150;

/** @param {RunModel} model @returns {View} */
export function changesView({ base, workspace }) {
  /** @param {Change} entry */
  function draw({ path, change, patch }) {
    const lines = patchLines(patch);
    const open =
      change !== "deleted" && linkButton(t("changes.open"), fileHref(workspace, path), { icon: "file", bare: true });
    const summary = [
      icon("diff"),
      h("span.clip.line-title", path),
      badge(t(`change.${change}`), TONES[change]),
      lineCounts(lines),
    ];
    return h(
      "div.change",
      fold(summary, () => linesView(lines), { open: lines.length <= MOST_LINES_OPEN }),
      open,
    );
  }
  const empty = emptyState("diff", t("changes.empty"), t("changes.emptyText"));
  const list = pagedList(`${base}/diff`, { limit: 30 }, draw, empty);
  // Comparing the workspace is costly, and would move what is being read, so it is done only on request.
  const actions = button(t("common.refresh"), list.reload);
  return { element: h("div.scroll", h("div.page", section({ title: t("changes.title"), actions }, list.element))) };
}
