// The form that chooses the default model, the tiers and the fallbacks. It takes no typed name that has not answered.
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { store } from "../lib/store.js";
import { button, submitButton } from "../ui/buttons.js";
import { formDialog } from "../ui/dialog.js";
import { field, form, input, select } from "../ui/forms.js";
import { modelTest, saveSettings, tryModel } from "./model-dialogs.js";
import { defaultModel, defaultNamed, ownServers, providerOf, reader, trialOf } from "./model-settings.js";

/** The value of the option that asks for a model's id. No name starts with a space. */
const UNLISTED = " unlisted";

/** @type {[string, TextKey][]} */
const ROLES = [
  ["subagent_model", "choices.subagentModel"],
  ["tiers.fast", "models.fast"],
  ["tiers.strong", "models.strong"],
];

/** @param {Models} models @param {Settings} settings @param {(name: string) => void} onAnswered */
function unlistedDialog(models, settings, onAnswered) {
  const presets = models.providers.filter(
    ({ has_key, needs_key, local }) => has_key || (!needs_key && (isAdmin() || !local)),
  );
  const providers = [
    ...ownServers(models, settings).map(({ prefix, title }) => [prefix, title]),
    ...presets.toSorted((a, b) => Number(b.has_key) - Number(a.has_key)).map(({ name }) => [`${name}:`, name]),
  ];
  /** @param {Values} values */
  async function action({ prefix, id }) {
    const name = prefix + id.trim();
    const { ok, text } = await tryModel(trialOf(name));
    if (!ok) throw new Error(text);
    onAnswered(name);
  }
  formDialog(
    { title: t("models.unlistedTitle"), submit: t("models.testAndUse"), action },
    field(t("models.provider"), select("prefix", providers)),
    field(t("dashboard.model"), input("id", { required: true, pattern: ".*\\S.*" }), t("models.unlistedHint")),
  );
}

/**
 * @typedef {object} Choice
 * @property {string} label
 * @property {string} value
 * @property {string} [unset] What choosing none means, if that is offered.
 * @property {(name: string) => void} onChange
 * @property {(name: string) => Values} [trial] The settings under which it is tested.
 * @property {Child} [action]
 */

/**
 * A list of the usable models, with a test of the one that is chosen.
 * @param {Models} models @param {Settings} settings @param {Choice} choice
 */
function modelChoice(models, settings, { label, value, unset, onChange, trial = trialOf, action }) {
  const control = select("", []);
  const test = modelTest(() => trial(value || "default"), t("models.testNamed", { name: label }));
  function draw() {
    const names = [...new Set([...models.usable, value].filter(Boolean))].map((name) => [name]);
    const options = [...(unset ? [["", unset]] : []), ...names, [UNLISTED, t("models.unlisted")]];
    fill(control, [...select("", options, value).options]);
    control.value = value;
  }
  /** @param {string} name */
  function choose(name) {
    value = name;
    draw();
    fill(test.result);
    onChange(name);
  }
  control.addEventListener("change", () => {
    if (control.value !== UNLISTED) return choose(control.value);
    control.value = value;
    unlistedDialog(models, settings, choose);
  });
  draw();
  return h("div.stack", h("div.field-row", field(label, control), test.control, action), test.result);
}

/** @param {Models} models @param {Settings} settings @param {Store<string[]>} names */
function fallbackList(models, settings, names) {
  const rows = h("div.contents");
  /** @param {string} value @param {number} index */
  function row(value, index) {
    const label = t("models.fallbackNumber", { number: index + 1 });
    function remove() {
      names.set(names.get().toSpliced(index, 1));
      add.focus();
    }
    return modelChoice(models, settings, {
      label,
      value,
      unset: value ? undefined : t("models.none"),
      onChange: (name) => names.set(names.get().with(index, name)),
      action: button(t("common.deleteLabel", { name: label }), remove, { icon: "trash", bare: true }),
    });
  }
  const add = button(t("models.addFallback"), () => names.set([...names.get(), ""]), { icon: "plus" });
  names.watch((all) => {
    // A row shows its own change, and drawing it again would take the focus from it.
    if (all.length !== rows.childElementCount) fill(rows, all.map(row));
  });
  return [rows, h("div.actions", add, h("small.muted", t("models.fallbackHint")))];
}

/** @param {Models} models @param {Settings} settings @param {() => unknown} onSaved */
export function rolesForm(models, settings, onSaved) {
  const setting = reader(settings);
  const savedDefault = setting("roles.act") || setting("model.id") || setting("tiers.default");
  const savedFallbacks = [settings.entries.find(({ key }) => key === "fallback")?.value ?? []].flat().map(String);
  const chosen = store(/** @type {Values} */ ({}));
  const fallbacks = store(savedFallbacks);

  /** @param {string} name @returns {Values} */
  function asDefault(name) {
    const provider = providerOf(name);
    const preset = models.providers.find((preset) => preset.name === provider);
    const isProvider = preset || setting(`providers.${provider}.base_url`);
    // The default model's own key is then good for the new one too.
    const staysAtPreset = !setting("model.base_url") && preset?.models.some(({ id }) => id === setting("model.id"));
    if (!isProvider || name === provider || staysAtPreset) return defaultNamed(name);
    return defaultModel(provider, name.slice(provider.length + 1), setting);
  }

  // Only what was changed is written, so that a value from the environment is not copied into the file.
  async function save() {
    const { default: name, ...roles } = chosen.get();
    const set = Object.fromEntries(Object.entries(roles).filter(([key, value]) => value !== setting(key)));
    if (name !== undefined && name !== savedDefault) Object.assign(set, asDefault(name));
    const list = JSON.stringify([...new Set(fallbacks.get().filter(Boolean))]);
    if (list !== JSON.stringify(savedFallbacks)) set.fallback = list;
    if (Object.keys(set).length) await saveSettings(set);
    await onSaved();
  }

  /** @param {string} key @returns {(name: string) => void} */
  const choose = (key) => (name) => chosen.set({ ...chosen.get(), [key]: name });
  // A key of the member's own model would go along to the admin's server.
  const mayBeUnset = !savedDefault || (!isAdmin() && !setting("model.api_key"));
  const unset = isAdmin() ? t("models.automatic") : t("models.automaticForMember");
  const main = modelChoice(models, settings, {
    label: t("models.default"),
    value: savedDefault,
    unset: mayBeUnset ? unset : undefined,
    onChange: choose("default"),
    trial: (name) => trialOf(name === setting("model.id") ? "default" : name),
  });
  const roles = ROLES.map(([key, label]) =>
    modelChoice(models, settings, {
      label: t(label),
      value: setting(key),
      unset: t("models.sameAsDefault"),
      onChange: choose(key),
    }),
  );
  return form(
    save,
    h("div.columns.pairs", main, roles),
    fallbackList(models, settings, fallbacks),
    h("footer.actions", submitButton(t("common.save"))),
  );
}
