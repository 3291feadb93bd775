import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { startRun } from "../shell/live.js";
import { codeBlock } from "../ui/code.js";
import { formDialog, showDialog } from "../ui/dialog.js";
import { field, input } from "../ui/forms.js";
import { callout } from "../ui/layout.js";

/**
 * A file may be in several of the report's lists. It stays only where the user most needs to see it.
 * @param {Rewound} report
 */
function withoutRepeats(report) {
  const lists = { ...report };
  const shown = new Set(report.not_restored.map((line) => line.split(": ")[0]));
  for (const group of /** @type {const} */ (["inferred", "overwritten", "restored"])) {
    lists[group] = report[group].filter((path) => !shown.has(path));
    for (const path of lists[group]) shown.add(path);
  }
  return lists;
}

/** @param {Rewound} report */
function showReport(report) {
  const lists = withoutRepeats(report);
  const order = /** @type {const} */ (["restored", "overwritten", "kept", "not_restored", "copies", "inferred"]);
  const groups = order.filter((group) => lists[group].length);
  if (!groups.length) return;
  showDialog(
    t("rewind.done"),
    groups.map((group) => [h("h3", t(`rewind.${group}`)), codeBlock(lists[group].join("\n"))]),
  );
}

/** @param {RunModel} model @param {number} [to] By default, the start of the last turn. */
export function rewindDialog(model, to) {
  const running = model.run.get().status === "running";
  async function action() {
    if (running) await post(`${model.base}/cancel`);
    /** @type {Rewound} */
    const report = await post(`${model.base}/rewind`, { to });
    await model.refresh();
    showReport(report);
  }
  const title = to ? t("rewind.titleAt", { seq: String(to) }) : t("rewind.title");
  formDialog(
    { title, submit: t("rewind.submit"), danger: true, action },
    h("p.muted", t("rewind.text")),
    running && callout("warn", t("rewind.running")),
  );
}

/** @param {RunModel} model @param {number} [at] By default, the whole run is copied. */
export function forkDialog(model, at) {
  const title = at ? t("fork.titleAt", { seq: String(at) }) : t("fork.title");
  const hint = t("fork.intoHint");
  formDialog(
    {
      title,
      submit: t("fork.submit"),
      action: ({ into }) => startRun(`${model.base}/fork`, { at, into: into.trim() || undefined }),
    },
    h("p.muted", t("fork.text")),
    field(t("fork.into"), input("into", { placeholder: isAdmin() ? `${model.workspace}-fork` : null }), hint),
  );
}
