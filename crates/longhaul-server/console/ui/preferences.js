import { fill, h } from "../lib/dom.js";
import { chooseLanguage, t } from "../lib/i18n.js";
import { notificationState } from "../lib/notify.js";
import { device } from "../lib/storage.js";
import { button } from "./buttons.js";
import { select } from "./forms.js";

export function languageSelect() {
  // Each language is named in itself, for whoever cannot read the current one.
  const options = [
    ["", t("preferences.browser")],
    ["en", "English"],
    ["zh", "简体中文"],
  ];
  const element = select("language", options, device.get("language", ""), { "aria-label": t("preferences.language") });
  element.addEventListener("change", () => chooseLanguage(element.value));
  return element;
}

export function themeSelect() {
  const options = [
    ["", t("preferences.system")],
    ["light", t("preferences.light")],
    ["dark", t("preferences.dark")],
  ];
  const element = select("theme", options, device.get("theme", ""), { "aria-label": t("preferences.theme") });
  element.addEventListener("change", () => {
    device.set("theme", element.value);
    dispatchEvent(new CustomEvent("themechange", { detail: element.value }));
  });
  return element;
}

/** A button that asks for the permission, or else how things stand. */
export function notificationControl() {
  const element = h("span.muted");
  function draw() {
    const state = notificationState();
    const ask = () => Notification.requestPermission().then(draw);
    fill(element, state === "default" ? button(t("notify.enable"), ask, { icon: "bell" }) : t(`notify.${state}`));
  }
  draw();
  return element;
}
