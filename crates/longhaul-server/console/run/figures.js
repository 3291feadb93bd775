import { h } from "../lib/dom.js";
import { compact, money } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { eventHref, go } from "../lib/router.js";
import { chart } from "../ui/chart.js";
import { callout, emptyState, figureTiles } from "../ui/layout.js";
import { loadingNote } from "../ui/loading.js";
import { usageFacts } from "./usage.js";

/** @param {RunModel} model @param {AbortSignal} signal @returns {View} */
export function figuresView({ id, run, outline }, signal) {
  /** @type {Outline["points"]} */
  let points = [];
  const byStep = {
    formatX: (/** @type {number} */ step) => t("figures.step", { step }),
    onPick: (/** @type {number} */ index) => go(eventHref(id, points[index].seq)),
  };
  const prompt = chart(
    { ...byStep, title: t("figures.prompt"), formatY: compact, markName: t("checkpoint.checkpoint") },
    signal,
  );
  const cost = chart({ ...byStep, title: t("figures.cost"), formatY: money }, signal);
  const unpriced = callout("info", t("figures.unpriced"));
  const empty = emptyState("chart", t("figures.empty"));
  const [tiles, waiting] = [h("div"), loadingNote()];
  const showTiles = keyedSlot(tiles, figureTiles);

  run.watch(
    ({ usage, steps }) => showTiles(usageFacts(usage, steps).map(([label, value]) => ({ label, value }))),
    signal,
  );
  outline.watch((found) => {
    points = found?.points ?? [];
    const xs = points.map(({ step }) => step);
    // The sum is unknown from the first unpriced request on, so the priced points are the first ones.
    const costs = points.flatMap((point) => point.cost ?? []);
    waiting.hidden = !!found;
    empty.hidden = !found || points.length > 0;
    prompt.element.hidden = !points.length;
    cost.element.hidden = !costs.some(Boolean);
    unpriced.hidden = costs.length === points.length;
    const series = [
      { name: t("figures.whole"), values: points.map((point) => point.prompt_tokens) },
      { name: t("figures.cached"), values: points.map((point) => point.cached_tokens) },
    ];
    prompt.show({ xs, series, marks: found?.checkpoints });
    cost.show({ xs: xs.slice(0, costs.length), series: [{ name: t("usage.cost"), values: costs }] });
  }, signal);
  return { element: h("div.scroll", h("div.page", tiles, waiting, empty, prompt.element, cost.element, unpriced)) };
}
