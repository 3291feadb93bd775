import { get, patch, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { baseName, bytes } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { button } from "../ui/buttons.js";
import { formDialog, showDialog } from "../ui/dialog.js";
import { checkbox, field, input, select, suggestingField, valuesOf } from "../ui/forms.js";
import { callout, listRow, rowOpener } from "../ui/layout.js";
import { defaultModel, freeName, isNameTaken, loadEntries, reader, trialOf } from "./model-settings.js";

/** @typedef {import("./model-settings.js").Reader} Reader */
/** @typedef {import("./model-settings.js").Server} Server */

const CUSTOM = "";

/**
 * Saves settings, and warns of those that have no effect.
 * @param {Values} set
 */
export async function saveSettings(set) {
  /** @type {{overridden: string[]}} */
  const { overridden } = await patch("/settings", { set });
  if (!overridden.length) return;
  showDialog(
    t("models.overridden"),
    callout(
      "warn",
      t("models.overriddenText"),
      overridden.map((key) => h("div.mono", key)),
    ),
  );
}

/**
 * The default model's id at `provider`, if it is one of that provider's. One that lacks its key is only in the settings.
 * @param {Provider} provider
 * @param {Models} models
 * @param {Reader} setting
 */
function modelInUse(provider, models, setting) {
  const chosen = models.current ?? setting("model.id");
  const prefix = `${provider.name}:`;
  if (chosen.startsWith(prefix)) return chosen.slice(prefix.length);
  if (chosen === provider.name) return provider.default_model ?? undefined;
  return provider.models.find(({ id }) => id === chosen)?.id;
}

/** @param {string} address @param {Server} [server] */
const keepsKey = (address, server) =>
  !!server?.hasKey && address.trim().replace(/\/+$/, "") === server.address.replace(/\/+$/, "");

/** @param {Values} set Not saved. @returns {Promise<{ok: boolean, text: string}>} */
export const tryModel = (set) => post("/models/test", { set });

/**
 * A button that asks a model once, and the place for what came of it.
 * @param {() => Values | undefined} settings Not saved. Without any, nothing is tested.
 * @param {string} [label] Tells it from the other such buttons on its page.
 */
export function modelTest(settings, label) {
  const result = h("div.contents");
  async function test() {
    fill(result);
    const set = settings();
    if (!set) return;
    const { ok, text } = await tryModel(set);
    fill(
      result,
      callout(ok ? "good" : "bad", h("strong", ok ? t("models.works") : t("models.fails")), h("div.plain", text)),
    );
  }
  const control = button(t("common.test"), test);
  if (label) control.setAttribute("aria-label", label);
  return { control, result };
}

/**
 * @param {string} title
 * @param {(values: Values) => Values} toSettings
 * @param {() => unknown} onSaved
 * @param {Child} body
 * @param {(values: Values) => Values} forTest More settings, which are tested and not saved.
 */
function modelDialog(title, toSettings, onSaved, body, forTest) {
  const test = modelTest(() =>
    element.reportValidity() ? { ...toSettings(valuesOf(element)), ...forTest(valuesOf(element)) } : undefined,
  );
  /** @type {HTMLFormElement} */
  const element = formDialog(
    {
      title,
      submit: t("common.save"),
      extra: test.control,
      action: (values) => saveSettings(toSettings(values)).then(onSaved),
    },
    body,
    test.result,
  );
  element.addEventListener("input", () => fill(test.result));
}

/** @param {boolean} required @param {string} [hint] */
const keyField = (required, hint) =>
  field(t("models.key"), input("key", { type: "password", required, autocomplete: "new-password" }), hint);

/** @param {Provider} provider @param {string} [inUse] */
function presetFields({ needs_key, has_key, default_model, base_url, models }, inUse) {
  const hint = has_key ? t("models.keyKept") : t("models.keyHint");
  return [
    needs_key && keyField(!has_key, hint),
    suggestingField(
      t("dashboard.model"),
      input("id", { required: true, value: inUse ?? default_model }),
      models.map(({ id }) => id),
      base_url ?? undefined,
    ),
  ];
}

/** @param {Server} [server] */
function customFields(server) {
  const address = input("base_url", {
    type: "url",
    required: true,
    value: server?.address,
    placeholder: "https://llm.example.com/v1",
  });
  const key = keyField(false, t("models.keyOptional"));
  function explainKey() {
    const hint = key.querySelector("small");
    if (hint && server?.hasKey)
      fill(hint, keepsKey(address.value, server) ? t("models.keyBound") : t("models.keyDropped"));
  }
  address.addEventListener("input", explainKey);
  explainKey();
  return [
    field(t("models.address"), address),
    h(
      "div.columns",
      field(t("dashboard.model"), input("id", { required: true, value: server?.id })),
      field(
        t("models.api"),
        select(
          "api",
          [
            ["chat", "Chat Completions"],
            ["responses", "Responses"],
            ["anthropic", "Anthropic Messages"],
          ],
          server?.api,
        ),
      ),
    ),
    key,
  ];
}

/**
 * The settings of a server without a preset.
 * @param {string} section @param {Values} values @param {Server} [server] As it was saved.
 * @returns {Values}
 */
function serverSettings(section, { id, key, base_url, api }, server) {
  const replacesKey = key.trim() || (server?.hasKey && !keepsKey(base_url, server));
  return {
    [`${section}.id`]: id.trim(),
    [`${section}.base_url`]: base_url.trim(),
    [`${section}.api`]: api,
    ...(replacesKey && { [`${section}.api_key`]: key.trim() }),
  };
}

/**
 * @param {Provider} provider @param {string} key @param {Models} models @param {Reader} setting
 * @returns {Values}
 */
function keySettings(provider, key, models, setting) {
  if (!key.trim()) return {};
  const set = { [`providers.${provider.name}.api_key`]: key.trim() };
  // The default model's own key would go before the new one.
  if (modelInUse(provider, models, setting) && !setting("model.base_url"))
    for (const own of ["model.api_key", "model.key_command"].filter(setting)) set[own] = "";
  // With no model chosen, the default is that of the first provider with a key, which this may be about to become.
  const isChosen = ["model.id", "tiers.default", "roles.act"].some(setting);
  if (!isChosen && !provider.has_key && models.current) set["model.id"] = models.current;
  return set;
}

/**
 * Sets a provider's key, and leaves the default model as it is. Where that cannot be used, or the provider takes no key,
 * it offers to choose a model instead.
 * @param {Models} models
 * @param {() => unknown} onSaved
 * @param {Provider} provider
 */
export async function keyDialog(models, onSaved, provider) {
  if (!provider.needs_key || !models.ready) return providerDialog(models, onSaved, provider.name);
  const setting = reader(await loadEntries());
  const id = modelInUse(provider, models, setting) ?? provider.default_model ?? provider.models[0]?.id;
  modelDialog(
    provider.name,
    ({ key }) => keySettings(provider, key, models, setting),
    onSaved,
    keyField(true, t("models.keyHint")),
    () => trialOf(`${provider.name}:${id}`),
  );
}

/**
 * Changes a server without a preset. A member can only give it a key.
 * @param {Server} server @param {Reader} setting @param {() => unknown} onSaved
 */
export function serverDialog(server, setting, onSaved) {
  const { title, section, prefix } = server;
  const isDefault = setting("model.id") === prefix + server.id;
  /** @param {Values} values @returns {Values} */
  function toSettings(values) {
    if (!isAdmin()) return { [`${section}.api_key`]: values.key.trim() };
    return { ...serverSettings(section, values, server), ...(isDefault && { "model.id": prefix + values.id.trim() }) };
  }
  const fields = isAdmin() ? customFields(server) : keyField(true, t("models.keyHint"));
  modelDialog(title, toSettings, onSaved, fields, ({ id = server.id }) =>
    trialOf(prefix ? prefix + id.trim() : "default"),
  );
}

/**
 * Adds a preset or a server of the user's own. Each keeps its address and key in its own section, so none replaces another.
 * @param {Models} models @param {() => unknown} onSaved @param {string} [chosen]
 */
export async function providerDialog(models, onSaved, chosen) {
  const settings = await loadEntries();
  const setting = reader(settings);
  /** @param {string} name */
  const preset = (name) => models.providers.find((provider) => provider.name === name);

  /** @param {Values} values */
  function nameOf({ provider, name, base_url }) {
    if (provider !== CUSTOM) return provider;
    if (isNameTaken(name, models, settings)) throw new Error(t("common.taken", { name }));
    return name || freeName(base_url, models, settings);
  }
  /** @param {Values} values */
  function toSettings(values) {
    const name = nameOf(values);
    const id = values.id.trim();
    const provider = preset(name);
    const set = provider
      ? keySettings(provider, values.key ?? "", models, setting)
      : serverSettings(`providers.${name}`, values);
    // The catalogue lists no model of such a preset, so only this keeps it in the lists.
    if (provider && !provider.default_model && isAdmin()) set[`providers.${name}.id`] = id;
    return values.is_default || !models.ready ? { ...set, ...defaultModel(name, id, setting) } : set;
  }

  const options = models.providers.filter(({ local }) => isAdmin() || !local).map(({ name }) => [name]);
  if (isAdmin()) options.push([CUSTOM, t("models.custom")]);
  const choice = select("provider", options, chosen);
  const fields = h("div.stack");
  function draw() {
    const provider = preset(choice.value);
    if (provider) return fill(fields, presetFields(provider, modelInUse(provider, models, setting)));
    const name = input("name", { pattern: "[A-Za-z][\\w\\-]*", title: t("models.nameHint") });
    fill(fields, customFields(), field(t("common.name"), name, t("models.nameHint")));
  }
  choice.addEventListener("change", draw);
  draw();
  const body = [
    field(t("models.provider"), choice, models.ready ? undefined : t("models.becomesDefault")),
    fields,
    models.ready && checkbox("is_default", t("models.makeDefault"), true),
  ];
  modelDialog(t("models.addProvider"), toSettings, onSaved, body, (values) =>
    trialOf(`${nameOf(values)}:${values.id.trim()}`),
  );
}

/** @param {() => unknown} onSaved */
export async function localModelDialog(onSaved) {
  /** @type {[LocalModels, Settings]} */
  const [{ llama_server, files }, settings] = await Promise.all([get("/models/local"), loadEntries()]);
  const source = input("source", { required: true, value: files[0]?.path });
  const found = files.map((file) =>
    listRow({
      icon: "chip",
      title: rowOpener(baseName(file.path), () => (source.value = file.path)),
      actions: h("span.muted", bytes(file.bytes)),
    }),
  );
  const body = [
    !llama_server && callout("warn", t("models.noLlama")),
    found.length > 0 && h("div.list", found),
    field(t("models.source"), source, t("models.sourceHint")),
  ];
  /** @param {Values} values */
  const toSettings = (values) => defaultModel("local", values.source.trim(), reader(settings));
  modelDialog(t("models.useLocal"), toSettings, onSaved, body, () => trialOf("default"));
}
