import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { currentRoute, go } from "../lib/router.js";
import { logOut } from "../lib/session.js";
import { icon } from "../ui/icons.js";
import { withMenu } from "../ui/menu.js";
import { runHistory } from "./history.js";
import { inbox } from "./live.js";
import { showShortcuts } from "./shortcuts.js";

/** @type {[string, TextKey, IconName][]} */
const LINKS = [
  ["", "nav.new", "plus"],
  ["search", "nav.search", "search"],
  ["inbox", "nav.inbox", "inbox"],
  ["files", "nav.files", "folder"],
  ["dashboard", "nav.dashboard", "chart"],
  ["settings", "nav.settings", "sliders"],
];

/** @param {User} user */
function userMenu(user) {
  const opener = h(
    "button.nav-link",
    { type: "button" },
    h("span.avatar", { "aria-hidden": true }, [...user.name][0]),
    h("span.clip.grow", user.name),
    icon("more"),
  );
  return withMenu(opener, () => [
    { label: t("shell.appearance"), icon: "globe", action: () => go("#/settings/general") },
    { label: t("shortcuts.title"), icon: "help", action: showShortcuts },
    !window.longhaulDesktop && {
      label: t("shell.api"),
      icon: "note",
      action: () => open("/docs", "_blank", "noopener"),
    },
    !window.longhaulDesktop && { label: t("shell.logOut"), icon: "leave", action: logOut },
  ]);
}

/** @param {User} user @param {AbortSignal} signal */
export function sidebar(user, signal) {
  const count = h("span.count");
  const links = LINKS.map(([page, label, name]) =>
    h("a.nav-link", { href: `#/${page}` }, icon(name), h("span.grow", t(label)), page === "inbox" && count),
  );
  inbox.watch((questions) => {
    const waiting = questions?.length ?? 0;
    fill(count, waiting > 0 && number(waiting));
    count.parentElement?.setAttribute(
      "aria-label",
      waiting ? t("nav.inboxWaiting", { count: waiting }) : t("nav.inbox"),
    );
  }, signal);
  function markCurrent() {
    const current = currentRoute().parts[0] ?? "";
    links.forEach((link, index) => link.setAttribute("aria-current", LINKS[index][0] === current ? "page" : "false"));
  }
  markCurrent();
  addEventListener("hashchange", markCurrent, { signal });
  return h(
    "aside.sidebar",
    h("a.brand", { href: "#/" }, h("img", { src: "/console/icon.svg", alt: "" }), "Longhaul"),
    h("nav", { "aria-label": t("shell.pages") }, links),
    runHistory(signal),
    h("footer", userMenu(user)),
  );
}
