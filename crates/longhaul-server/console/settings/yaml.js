import { get, hasStatus, put } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { session } from "../lib/session.js";
import { store } from "../lib/store.js";
import { button, submitButton } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { codeArea, form } from "../ui/forms.js";
import { callout, facts, fold, section } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { overtakenEdit } from "./overtaken.js";

/** @returns {Promise<Settings>} */
export const loadSettings = () => get("/settings");

/**
 * An edit outlasts a visit to another page. It can hold keys, so it is never put in storage.
 * `overtaken` is an earlier edit, of a version that has been replaced since.
 */
const draft = store(/** @type {{unsaved?: {yaml: string, revision: string}, overtaken?: string}} */ ({}));
session.watch(() => draft.set({}));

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
    draft.set({});
    justSaved = saved;
    return content.reload();
  }
  /** @param {Settings} settings */
  function draw(settings) {
    const earlier = draft.get().unsaved;
    if (earlier && earlier.revision !== settings.revision) draft.set({ overtaken: earlier.yaml });
    const { unsaved, overtaken } = draft.get();
    const { yaml, revision } = unsaved ?? settings;
    const editor = codeArea("yaml", { value: yaml, rows: 20, "aria-label": t("settings.yaml") });
    const state = h("span.muted", { role: "status" }, unsaved ? t("yaml.unsaved") : justSaved && t("common.saved"));
    editor.addEventListener("input", () => {
      justSaved = false;
      draft.set({ unsaved: { yaml: editor.value, revision }, overtaken });
      fill(state, t("yaml.unsaved"));
    });
    async function save() {
      try {
        await put("/settings", { yaml: editor.value, revision });
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
        draft.set({ overtaken: editor.value });
        justSaved = false;
        return content.reload();
      }
      await reload(true);
    }
    const title = t("yaml.discard");
    const discard = () =>
      draft.get().unsaved || overtaken !== undefined
        ? formDialog(
            { title, submit: title, danger: true, action: () => reload(false) },
            h("p.muted", t("yaml.discardText")),
          )
        : reload(false);
    return [
      settings.problem && callout("bad", settings.problem),
      overtaken !== undefined && overtakenEdit(overtaken),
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
