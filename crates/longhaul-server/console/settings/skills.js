import { get, path, post, put, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { button } from "../ui/buttons.js";
import { formDialog, showDialog } from "../ui/dialog.js";
import { checkbox, field, input } from "../ui/forms.js";
import { emptyState, listRow, rowOpener, section } from "../ui/layout.js";
import { loaded, pagedList } from "../ui/loading.js";
import { markdown } from "../ui/markdown.js";
import { deleteDependency } from "./deleting.js";

const replaceBox = () => checkbox("replace", t("skills.replace"));

/** @param {() => unknown} onDone */
function uploadDialog(onDone) {
  const picker = h("input", { type: "file", accept: ".zip", required: true });
  /** @param {Values} values */
  async function action({ replace }) {
    for (const file of picker.files ?? []) await put("/skills", file, { replace: !!replace });
    await onDone();
  }
  formDialog(
    { title: t("skills.upload"), submit: t("skills.install"), action },
    field(t("skills.zip"), picker),
    replaceBox(),
  );
}

/** @param {() => unknown} onDone */
function sourceDialog(onDone) {
  /** @param {Values} values */
  const action = ({ source, only, replace }) =>
    post("/skills", { source: source.trim(), only: only.trim() || undefined, replace: !!replace }).then(onDone);
  formDialog(
    { title: t("skills.fromSource"), submit: t("skills.install"), action },
    field(t("skills.source"), input("source", { required: true })),
    field(t("skills.only"), input("only")),
    replaceBox(),
  );
}

/** @param {string} name */
function showSkill(name) {
  const body = loaded(
    () => get(path`/skills/${name}`),
    (/** @type {{html: string}} */ skill) => markdown(skill),
  );
  showDialog(name, body.element, { wide: true });
}

export function skillSettings() {
  /** @param {Skill} skill */
  const draw = ({ name, description, removable, warnings, problem }) =>
    listRow({
      title: problem ? name : rowOpener(name, () => showSkill(name)),
      detail: [description, warnings.map((warning) => h("div.warn", warning))],
      problem,
      actions:
        removable &&
        deleteDependency("skill", name, t("skills.deleteText"), () => remove(path`/skills/${name}`).then(list.reload)),
    });
  /** @type {Loaded} */
  const list = pagedList("/skills", {}, draw, emptyState("note", t("skills.empty")));
  const actions = [
    isAdmin() && button(t("skills.fromSource"), () => sourceDialog(list.reload)),
    button(t("skills.upload"), () => uploadDialog(list.reload), { kind: "primary" }),
  ];
  return section({ title: t("settings.skills"), hint: t("skills.hint"), actions }, list.element);
}
