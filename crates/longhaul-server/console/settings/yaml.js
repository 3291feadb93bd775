import { get, put } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { session } from "../lib/session.js";
import { button, submitButton } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { codeArea, form } from "../ui/forms.js";
import { facts, fold, section } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";

/** @returns {Promise<Settings>} */
export const loadSettings = () => get("/settings");

/**
 * An edit outlasts a visit to another page. It can hold keys, so it is never put in storage.
 * @type {{yaml: string, revision: string} | undefined}
 */
let unsaved;
session.watch(() => (unsaved = undefined));

/** @param {Settings["entries"]} entries */
const inForce = (entries) =>
  facts(
    entries.map(({ key, value, from }) => [
      key,
      h("span.mono", { title: from }, typeof value === "string" ? value : JSON.stringify(value)),
    ]),
  );

export function yamlSettings() {
  let justSaved = false;
  /** @param {boolean} saved */
  function reload(saved) {
    [unsaved, justSaved] = [undefined, saved];
    return content.reload();
  }
  /** @param {Settings} settings */
  function draw(settings) {
    const { yaml, revision } = unsaved ?? settings;
    const editor = codeArea("yaml", { value: yaml, rows: 20, "aria-label": t("settings.yaml") });
    const state = h("span.muted", { role: "status" }, unsaved ? t("yaml.unsaved") : justSaved && t("common.saved"));
    editor.addEventListener("input", () => {
      unsaved = { yaml: editor.value, revision };
      fill(state, t("yaml.unsaved"));
    });
    const save = () => put("/settings", { yaml: editor.value, revision }).then(() => reload(true));
    const title = t("yaml.discard");
    const discard = () =>
      unsaved
        ? formDialog(
            { title, submit: title, danger: true, action: () => reload(false) },
            h("p.muted", t("yaml.discardText")),
          )
        : reload(false);
    return [
      form(
        save,
        editor,
        h("footer.actions", submitButton(t("common.save")), button(title, discard, { kind: "quiet" }), state),
      ),
      fold(t("yaml.inForce"), () => inForce(settings.entries)),
    ];
  }
  /** @type {Loaded} */
  const content = loaded(loadSettings, draw);
  return section({ title: t("settings.yaml"), hint: t("yaml.hint") }, content.element);
}
