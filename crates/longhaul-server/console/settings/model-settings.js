// What the settings say of models and servers, and the changes that add or choose one.
import { get } from "../lib/api.js";

/** @typedef {(key: string) => string} Reader Gives a setting's value, which is empty if it is not set. */

/**
 * A server that has no preset.
 * @typedef {object} Server
 * @property {string} title
 * @property {string} section Where its settings are: `providers.NAME`, or `model` for the default model's own.
 * @property {string} prefix What goes before the ids of its models.
 * @property {string} address
 * @property {string} id
 * @property {string} api
 * @property {boolean} hasKey
 */

/** A name before a colon that means no provider, and those that stand for a model. */
const RESERVED_NAMES = ["local", "script", "fast", "default", "strong"];

/** @returns {Promise<Settings>} */
export const loadEntries = () => get("/settings");

/** @param {Settings} settings @returns {Reader} */
export const reader =
  ({ entries }) =>
  (key) =>
    String(entries.find((entry) => entry.key === key)?.value ?? "");

/** @param {Models} models @param {Settings} settings @returns {Server[]} */
export function ownServers({ providers }, settings) {
  const setting = reader(settings);
  /** @param {string} title @param {string} section @param {string} prefix @returns {Server} */
  const server = (title, section, prefix) => ({
    title,
    section,
    prefix,
    address: setting(`${section}.base_url`),
    id: setting(`${section}.id`),
    api: setting(`${section}.api`),
    hasKey: !!setting(`${section}.api_key`),
  });
  const servers = settings.entries
    .flatMap(({ key }) => /^providers\.([^.]+)\.base_url$/.exec(key)?.[1] ?? [])
    .filter((name) => !providers.some((preset) => preset.name === name))
    .map((name) => server(name, `providers.${name}`, `${name}:`));
  const address = setting("model.base_url");
  return address ? [server(new URL(address).host, "model", ""), ...servers] : servers;
}

/** @param {string} name @param {Models} models @param {Settings} settings */
export function isNameTaken(name, models, settings) {
  const providers = [...models.providers.map((preset) => preset.name), ...RESERVED_NAMES, ...models.named];
  return providers.includes(name) || !!reader(settings)(`providers.${name}.base_url`);
}

/**
 * A name for the server at `address`, made from its host.
 * @param {string} address @param {Models} models @param {Settings} settings
 */
export function freeName(address, models, settings) {
  const stem = new URL(address).host.replace(/[^a-z0-9]/g, "-");
  let name = stem;
  for (let number = 2; isNameTaken(name, models, settings); number++) name = `${stem}-${number}`;
  return name;
}

/** @param {string} name */
export const providerOf = (name) => name.split(":")[0];

/**
 * The changes that make the model `name` the default. A model for `roles.act` would go before it.
 * @param {string} name
 * @returns {Values}
 */
export const defaultNamed = (name) => ({ "model.id": name, "roles.act": "" });

/**
 * The changes that make a model of `provider` the default. The old default's address and key must not go with it. The
 * server keeps those under a name of their own.
 * @param {string} provider @param {string} id @param {Reader} setting
 * @returns {Values}
 */
export function defaultModel(provider, id, setting) {
  const set = defaultNamed(`${provider}:${id}`);
  if (providerOf(setting("model.id")) === provider) return set;
  return { ...set, "model.base_url": "", "model.api": "", "model.api_key": "", "model.key_command": "" };
}

/**
 * The settings under which a test reaches the model `name` as a tier or a fallback would, whatever is wrong with the
 * other models.
 * @param {string} name
 * @returns {Values}
 */
export const trialOf = (name) => ({
  system: "",
  agent: "",
  subagent_model: "",
  fallback: "",
  "roles.checkpoint": "",
  "roles.read": "",
  "roles.vision": "",
  "roles.act": name,
});

/**
 * The keys of the settings that name a model of `server`.
 * @param {Server} server @param {Settings} settings
 */
export function usesOf(server, { entries }) {
  const naming = /^(model\.id|models\..+\.id|tiers\..+|roles\..+|subagent_model|fallback)$/;
  /** @param {unknown} name */
  const isItsModel = (name) => providerOf(String(name)) === server.title;
  return entries.filter(({ key, value }) => naming.test(key) && [value].flat().some(isItsModel)).map(({ key }) => key);
}

/**
 * The changes that take away all settings of `server`.
 * @param {Server} server @param {Settings} settings
 * @returns {Values}
 */
export function removalOf(server, { entries }) {
  const keys = entries.map(({ key }) => key).filter((key) => key.startsWith(`${server.section}.`));
  return Object.fromEntries(keys.map((key) => [key.split(".").slice(0, 3).join("."), ""]));
}
