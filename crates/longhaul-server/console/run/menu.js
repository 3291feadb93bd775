import { remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { oneLine, runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { eventHref, folderHref, go } from "../lib/router.js";
import { personal } from "../lib/storage.js";
import { dropRun, refreshLive } from "../shell/live.js";
import { closeTab } from "../shell/open-runs.js";
import { confirmDeletion, formDialog } from "../ui/dialog.js";
import { field, numberInput } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { withMenu } from "../ui/menu.js";
import { forkDialog, rewindDialog } from "./rewind.js";

/** @param {Run} run */
function eventDialog({ id, last_seq }) {
  formDialog(
    { title: t("run.goTo"), submit: t("run.go"), action: ({ seq }) => go(eventHref(id, Number(seq))) },
    field(
      t("run.eventNumber"),
      numberInput("seq", { required: true, min: 1, max: last_seq }),
      t("run.eventRange", { last: last_seq }),
    ),
  );
}

/** @param {RunModel} model */
function deleteDialog({ id, base, run }) {
  const consequence = t("run.deleteText");
  confirmDeletion(oneLine(runTitle(run.get().task)).slice(0, 60), consequence, async () => {
    await remove(base);
    personal.set(`draft:${id}`, null);
    dropRun(id);
    closeTab(id);
    refreshLive();
  });
}

/** @param {RunModel} model */
export function runMenu(model) {
  const label = t("run.menu");
  return withMenu(
    h("button.button.quiet.bare", { type: "button", "aria-label": label, title: label }, icon("more")),
    () => [
      { label: t("rewind.last"), icon: "rewind", action: () => rewindDialog(model) },
      { label: t("fork.title"), icon: "fork", action: () => forkDialog(model) },
      { label: t("feed.start"), icon: "start", action: () => go(eventHref(model.id, 1)) },
      { label: t("run.goTo"), icon: "search", action: () => eventDialog(model.run.get()) },
      { label: t("run.files"), icon: "folder", action: () => go(folderHref(model.workspace)) },
      { label: t("run.delete"), icon: "trash", danger: true, action: () => deleteDialog(model) },
    ],
  );
}
