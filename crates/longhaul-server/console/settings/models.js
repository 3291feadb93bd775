import { loadModels, modelNames } from "../compose/choices.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { button, submitButton } from "../ui/buttons.js";
import { deleteButton } from "../ui/dialog.js";
import { form, input, suggestingField } from "../ui/forms.js";
import { callout, listRow, rowOpener, section } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { badge } from "../ui/status.js";
import { keyDialog, localModelDialog, modelTest, providerDialog, saveSettings } from "./model-dialogs.js";
import { loadSettings } from "./yaml.js";

/** @type {[string, TextKey][]} */
const ROLES = [
  ["model.id", "models.default"],
  ["subagent_model", "choices.subagentModel"],
  ["tiers.fast", "models.fast"],
  ["tiers.strong", "models.strong"],
];

/** @param {Models} models @param {Settings} settings @param {() => unknown} onSaved */
function rolesForm(models, { entries }, onSaved) {
  /** @param {string} key */
  const saved = (key) => String(entries.find((entry) => entry.key === key)?.value ?? "");
  /**
   * Only what was changed is written, so that a value from the environment is not copied into the file.
   * @param {Values} values
   */
  async function save(values) {
    const changed = Object.entries(values)
      .map(([key, value]) => [key, value.trim()])
      .filter(([key, value]) => value !== saved(key));
    if (changed.length) await saveSettings(Object.fromEntries(changed));
    await onSaved();
  }
  const fields = ROLES.map(([key, label]) =>
    suggestingField(t(label), input(key, { value: saved(key), placeholder: models.current }), modelNames(models)),
  );
  return form(save, h("div.columns.pairs", fields), h("footer.actions", submitButton(t("common.save"))));
}

/** @param {Provider} provider @param {Models} models @param {Settings} settings @param {() => unknown} reload */
function providerRow(provider, models, { entries }, reload) {
  const { name, base_url, has_key } = provider;
  const key = `providers.${name}.api_key`;
  const forget = () => saveSettings({ [key]: "" }).then(reload);
  const stored = entries.some((entry) => entry.key === key && entry.value);
  return listRow({
    title: rowOpener(name, () => keyDialog(models, reload, provider)),
    marks: has_key && badge(t("models.hasKey"), "good"),
    detail: base_url,
    actions: stored && deleteButton(key, t("models.deleteKey"), forget),
  });
}

export function modelSettings() {
  let justSaved = false;
  function saved() {
    justSaved = true;
    return content.reload();
  }
  /** @param {[Models, Settings]} data */
  function draw([models, settings]) {
    const test = modelTest(() => ({}));
    const state = models.ready
      ? h(
          "div.list",
          listRow({
            icon: "done",
            title: models.current,
            marks: justSaved && badge(t("common.saved"), "good"),
            detail: t("models.inUse"),
            actions: test.control,
          }),
        )
      : callout("warn", models.problem);
    const actions = [
      isAdmin() && button(t("models.useLocal"), () => localModelDialog(saved)),
      button(t("models.addProvider"), () => providerDialog(models, saved), { kind: "primary" }),
    ];
    const providers = models.providers
      .filter(({ local }) => isAdmin() || !local)
      .toSorted((a, b) => Number(b.has_key) - Number(a.has_key));
    return [
      section({ title: t("settings.models"), actions }, state, test.result, rolesForm(models, settings, saved)),
      section(
        { title: t("models.providers") },
        h(
          "div.list",
          providers.map((provider) => providerRow(provider, models, settings, saved)),
        ),
      ),
    ];
  }
  /** @type {Loaded} */
  const content = loaded(() => Promise.all([loadModels(), loadSettings()]), draw);
  return content.element;
}
