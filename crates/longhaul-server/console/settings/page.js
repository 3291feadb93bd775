import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { isAdmin } from "../lib/session.js";
import { successiveSignals } from "../lib/store.js";
import { titledPage } from "../ui/layout.js";
import { tabs } from "../ui/tabs.js";
import { accountSettings } from "./account.js";
import { channelSettings } from "./channels.js";
import { doctorSettings } from "./doctor.js";
import { generalSettings } from "./general.js";
import { mcpSettings } from "./mcp.js";
import { modelSettings } from "./models.js";
import { scheduleSettings } from "./schedules.js";
import { skillSettings } from "./skills.js";
import { systemSettings } from "./systems.js";
import { userSettings } from "./users.js";
import { workspaceSettings } from "./workspaces.js";
import { yamlSettings } from "./yaml.js";

const SECTIONS = {
  general: generalSettings,
  models: modelSettings,
  yaml: yamlSettings,
  systems: systemSettings,
  skills: skillSettings,
  mcp: mcpSettings,
  schedules: scheduleSettings,
  channels: channelSettings,
  workspaces: workspaceSettings,
  account: accountSettings,
  users: userSettings,
  doctor: doctorSettings,
};
const ADMIN_ONLY = ["mcp", "channels", "users", "doctor"];

/** @param {Route} route @param {AbortSignal} signal @returns {View} */
export function settingsPage(route, signal) {
  const nextSignal = successiveSignals(signal);
  const names = /** @type {(keyof typeof SECTIONS)[]} */ (Object.keys(SECTIONS)).filter(
    (name) => isAdmin() || !ADMIN_ONLY.includes(name),
  );
  const panel = h("div.stack.loose");
  const sections = tabs(
    t("nav.settings"),
    names.map((key) => ({ key, label: t(`settings.${key}`), href: `#/settings/${key}` })),
    panel,
  );
  /** @param {Route} route */
  function navigate({ parts }) {
    if (parts[0] !== "settings") return false;
    const name = names.find((name) => name === parts[1]) ?? "general";
    sections.mark(name);
    fill(panel, SECTIONS[name](nextSignal()));
    return true;
  }
  navigate(route);
  return { element: titledPage(t("nav.settings"), null, h("div.settings", sections.element, panel)), navigate };
}
