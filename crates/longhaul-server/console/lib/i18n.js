import { en } from "../locales/en.js";
import { zh } from "../locales/zh.js";
import { device } from "./storage.js";
import { store } from "./store.js";

/** @param {string} chosen Empty to follow the browser. */
function resolve(chosen) {
  // Some systems report tags such as `en-US@posix`, which Intl refuses.
  const tag = chosen || navigator.languages.map((tag) => /^(en|zh)(-[A-Z]{2})?\b/.exec(tag)?.[0]).find(Boolean) || "en";
  return tag.startsWith("zh") ? "zh-CN" : tag;
}

/** A language tag, for Intl and the `lang` attribute. */
export const locale = store(resolve(device.get("language", "")));

/** @param {string} chosen */
export function chooseLanguage(chosen) {
  device.set("language", chosen);
  locale.set(resolve(chosen));
}

/**
 * The text for `key`, with each `{name}` filled in. A text of the form `one|other` is chosen by `count`.
 * @param {TextKey} key
 * @param {Record<string, string | number>} [values]
 */
export function t(key, values = {}) {
  const forms = ((locale.get() === "zh-CN" ? zh : en)[key] ?? key).split("|");
  const text = forms[values.count === 1 ? 0 : forms.length - 1];
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(locale.get()));
}
