import { fill, h } from "../lib/dom.js";
import { dotted, oneLine, runTitle } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { currentRoute, rewriteAddress } from "../lib/router.js";
import { successiveSignals } from "../lib/store.js";
import { runPage } from "../run/page.js";
import { button, linkButton } from "../ui/buttons.js";
import { lazyView } from "../ui/lazy.js";
import { inbox, knownRun, runs, startLive } from "./live.js";
import { currentRunId, tabStrip } from "./open-runs.js";
import { handleShortcut } from "./shortcuts.js";
import { sidebar } from "./sidebar.js";

/** @type {Map<string, (route: Route, signal: AbortSignal) => View>} */
const PAGES = new Map(
  Object.entries({
    runs: runPage,
    search: lazyView(async () => (await import("../pages/search.js")).searchPage),
    inbox: lazyView(async () => (await import("../pages/inbox.js")).inboxPage),
    files: lazyView(async () => (await import("../pages/files.js")).filesPage),
    dashboard: lazyView(async () => (await import("../pages/dashboard.js")).dashboardPage),
    settings: lazyView(async () => (await import("../settings/page.js")).settingsPage),
  }),
);

const startPage = lazyView(async () => (await import("../pages/new-run.js")).newRunPage);

function updateTitle() {
  const waiting = inbox.get()?.length;
  const run = knownRun(currentRunId() ?? "");
  document.title =
    (waiting ? `(${waiting}) ` : "") + dotted(run && oneLine(runTitle(run.task)).slice(0, 60), "Longhaul");
}

/**
 * The frame around every page of a user who is logged in.
 * @param {User} user
 * @param {AbortSignal} signal
 */
export function shell(user, signal) {
  // Among other things, this takes a used setup code out of the address bar.
  if (!PAGES.has(currentRoute().parts[0])) rewriteAddress("#/");
  startLive(signal);
  const main = h("main", { tabindex: -1 });
  const side = sidebar(user, signal);
  const opener = button(t("shell.menu"), () => setDrawer(true), { icon: "menu", bare: true });
  const stage = h(
    "div.stage",
    h("header.top-bar", opener, tabStrip(signal), linkButton(t("nav.new"), "#/", { icon: "plus", bare: true })),
    main,
  );
  const skip = h("button.button.skip", { type: "button", onclick: () => main.focus() }, t("shell.skip"));
  const element = h("div.shell", skip, side, h("div.scrim", { onclick: () => setDrawer(false) }), stage);

  /** @param {boolean} open */
  function setDrawer(open) {
    if (open === stage.inert) return;
    element.classList.toggle("drawer-open", open);
    stage.inert = open;
    (open ? side.querySelector("a") : opener)?.focus();
  }

  const nextSignal = successiveSignals(signal);
  /** @type {View | undefined} */
  let view;
  function showPage() {
    setDrawer(false);
    const route = currentRoute();
    updateTitle();
    if (view?.navigate?.(route)) return;
    view = (PAGES.get(route.parts[0]) ?? startPage)(route, nextSignal());
    fill(main, view.element);
  }

  side.addEventListener("click", (event) => /** @type {Element} */ (event.target).closest("a") && setDrawer(false));
  side.addEventListener("keydown", (event) => event.key === "Escape" && setDrawer(false));
  addEventListener("hashchange", showPage, { signal });
  addEventListener("keydown", handleShortcut, { signal });
  inbox.watch(updateTitle, signal);
  runs.watch(updateTitle, signal);
  inbox.watch((questions) => opener.classList.toggle("has-news", !!questions?.length), signal);
  showPage();
  return element;
}
