import { fill, h } from "../lib/dom.js";
import { oneLine } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { currentRoute, runHref } from "../lib/router.js";
import { personal } from "../lib/storage.js";
import { successiveSignals } from "../lib/store.js";
import { dropTab, openTab } from "../shell/open-runs.js";
import { button, linkButton } from "../ui/buttons.js";
import { emptyState } from "../ui/layout.js";
import { lazyView } from "../ui/lazy.js";
import { loaded } from "../ui/loading.js";
import { glance, runMarks, statusBadge } from "../ui/status.js";
import { tabs } from "../ui/tabs.js";
import { artifactsView } from "./artifacts.js";
import { conversationView } from "./conversation.js";
import { runMenu } from "./menu.js";
import { fetchRun, runModel } from "./model.js";
import { sidePanel } from "./panel.js";

const VIEWS = {
  conversation: conversationView,
  agents: lazyView(async () => (await import("./agents.js")).agentsView),
  figures: lazyView(async () => (await import("./figures.js")).figuresView),
  changes: lazyView(async () => (await import("./changes.js")).changesView),
  artifacts: artifactsView,
  replay: lazyView(async () => (await import("./replay.js")).replayView),
};
const VIEW_NAMES = /** @type {(keyof typeof VIEWS)[]} */ (Object.keys(VIEWS));

/** @param {RunModel} model @param {AbortSignal} signal */
function title({ run, outline }, signal) {
  const element = h("div.contents");
  const show = keyedSlot(element, (/** @type {Glance} */ shown) =>
    h(
      "div.run-title",
      h("h1.clip", { title: shown.task }, oneLine(shown.task)),
      statusBadge(shown.status),
      runMarks(shown),
    ),
  );
  function draw() {
    // The outline also knows of scripts and fallbacks in earlier turns and in sub-agents.
    const [now, whole] = [glance(run.get()), outline.get()];
    show({ ...now, scripted: now.scripted || !!whole?.scripted, degraded: now.degraded || !!whole?.degraded });
  }
  run.watch(draw, signal);
  outline.watch(draw, signal);
  return element;
}

/**
 * Where the panel would cover the conversation, it starts closed and the choice is not kept.
 * @param {HTMLElement} panel
 * @param {AbortSignal} signal
 */
function panelToggle(panel, signal) {
  const room = matchMedia("(min-width: 1180px)");
  /** @param {boolean} open */
  function setOpen(open) {
    panel.hidden = !open;
    element.setAttribute("aria-expanded", String(open));
  }
  function toggle() {
    setOpen(!!panel.hidden);
    if (room.matches) personal.set("panel", !panel.hidden);
  }
  const element = button(t("panel.title"), toggle, { icon: "panel", bare: true });
  const fit = () => setOpen(room.matches && personal.get("panel", true));
  room.addEventListener("change", fit, { signal });
  addEventListener("hashchange", fit, { signal });
  fit();
  return element;
}

/** @param {RunModel} model @param {AbortSignal} signal */
function runScreen(model, signal) {
  const stage = h("div.run-view");
  const items = VIEW_NAMES.map((key) => ({
    key,
    label: t(`view.${key}`),
    href: runHref(model.id, key === "conversation" ? undefined : key),
  }));
  const views = tabs(t("run.views"), items, stage);
  const nextSignal = successiveSignals(signal);
  /** @type {{name: string, view: View} | undefined} */
  let current;

  /** @param {Route} route */
  function show(route) {
    const name = VIEW_NAMES.find((name) => name === route.parts[2]) ?? "conversation";
    if (current?.name === name && current.view.navigate?.(route)) return;
    current = { name, view: VIEWS[name](model, nextSignal(), route) };
    views.mark(name);
    fill(stage, current.view.element);
  }

  // First, so that the view's requests are under way while the rest is built.
  show(currentRoute());
  const panel = sidePanel(model, signal);
  const header = h(
    "header.run-header",
    h("div.run-bar", title(model, signal), panelToggle(panel, signal), runMenu(model)),
    views.element,
  );
  return { element: h("div.run", header, h("div.run-body", stage, panel)), show };
}

/** @param {Route} route @param {AbortSignal} pageSignal @returns {View} */
export function runPage({ parts: [, id = "-"] }, pageSignal) {
  const nextSignal = successiveSignals(pageSignal);
  /** @type {ReturnType<typeof runScreen> | undefined} */
  let screen;

  /** @param {Run | null} run */
  function draw(run) {
    const signal = nextSignal();
    if (signal.aborted) return null;
    if (!run) {
      screen = undefined;
      dropTab(id);
      return emptyState("search", t("run.missing"), t("run.missingText"), linkButton(t("nav.new"), "#/"));
    }
    openTab(run);
    const model = runModel(run, signal);
    model.deleted.watch((deleted) => deleted && content.reload(), signal);
    screen = runScreen(model, signal);
    return screen.element;
  }
  /** @type {Loaded} */
  const content = loaded(() => fetchRun(id), draw);

  return {
    element: content.element,
    navigate(route) {
      if (!screen || route.parts[0] !== "runs" || route.parts[1] !== id) return false;
      screen.show(route);
      return true;
    },
  };
}
