import { get, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { compact, day, money, number, percent, timeZone, totalTokens } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { rewriteAddress } from "../lib/router.js";
import { linkButton } from "../ui/buttons.js";
import { chart } from "../ui/chart.js";
import { select } from "../ui/forms.js";
import { emptyState, figureTiles, titledPage } from "../ui/layout.js";
import { loaded } from "../ui/loading.js";
import { tabs } from "../ui/tabs.js";

const GROUPS = /** @type {const} */ (["system", "agent", "model", "day"]);
const PERIODS = [7, 30, 90, 365];
const DAY_MS = 86_400_000;

/**
 * The sum leaves out requests with no known price, so it is a lower bound, or says nothing.
 * @param {StatsRow} row
 */
function cost({ usage, unpriced_requests }) {
  if (!unpriced_requests) return money(usage.cost);
  return usage.cost ? `≥ ${money(usage.cost)}` : money(null);
}

/**
 * The same six measures make the tiles and the table's columns.
 * @param {StatsRow} row
 */
function measures(row) {
  const { usage } = row;
  const costDetail = row.unpriced_requests
    ? t("dashboard.unpriced", { count: row.unpriced_requests })
    : t("dashboard.requests", { count: usage.requests });
  return [
    { label: t("usage.cost"), value: cost(row), detail: costDetail },
    {
      label: t("usage.tokens"),
      value: compact(totalTokens(usage)),
      detail: t("dashboard.inOut", { input: compact(usage.input_tokens), output: compact(usage.output_tokens) }),
    },
    { label: t("usage.cacheShare"), value: percent(row.cache_share), detail: t("dashboard.ofInput") },
    {
      label: t("dashboard.success"),
      value: percent(row.success_rate),
      detail: t("dashboard.completed", { completed: row.completed, finished: row.finished }),
    },
    { label: t("usage.steps"), value: number(row.steps), detail: t("dashboard.calls", { count: row.calls }) },
    { label: t("dashboard.wasted"), value: number(row.wasted_calls), detail: t("dashboard.wastedText") },
  ];
}

/** @param {Stats} stats @param {(typeof GROUPS)[number]} by */
function table({ total, rows }, by) {
  const head = h(
    "tr",
    h("th", { scope: "col" }, t(`dashboard.${by}`)),
    measures(total).map(({ label }) => h("th", { scope: "col" }, label)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      h("th", { scope: "row" }, by === "day" ? day(row.key) : row.key),
      measures(row).map(({ label, value, detail }) => h("td", { "data-label": label, title: detail }, value)),
    ),
  );
  return h("table.figures", h("thead", head), h("tbody", body));
}

/** @param {StatsRow[]} rows By day. @param {number} days @param {AbortSignal} signal */
function dailyCharts(rows, days, signal) {
  const now = new Date();
  const first = Date.UTC(now.getFullYear(), now.getMonth(), now.getDate()) - (days - 1) * DAY_MS;
  const dates = Array.from({ length: days }, (_, index) => new Date(first + index * DAY_MS).toISOString().slice(0, 10));
  const usages = new Map(rows.map((row) => [row.key, row.usage]));
  /**
   * @param {string} title
   * @param {string} name
   * @param {(usage: Usage) => number} read
   * @param {(value: number) => string} formatY
   */
  function daily(title, name, read, formatY) {
    const { element, show } = chart({ title, bars: true, formatX: (index) => day(dates[index]), formatY }, signal);
    const values = dates.map((date) => usages.get(date)).map((usage) => (usage ? read(usage) : 0));
    show({ xs: [...dates.keys()], series: [{ name, values }] });
    return values.some(Boolean) && element;
  }
  return h(
    "div.columns.wide",
    daily(t("dashboard.costByDay"), t("usage.cost"), (usage) => usage.cost ?? 0, money),
    daily(t("dashboard.tokensByDay"), t("usage.tokens"), totalTokens, compact),
  );
}

/** @param {Route} route @param {AbortSignal} signal @returns {View} */
export function dashboardPage({ query }, signal) {
  let by = GROUPS.find((group) => group === query.by) ?? "system";
  const options = PERIODS.map((count) => [String(count), t("dashboard.period", { count })]);
  const period = select("days", options, query.days ?? "30", { "aria-label": t("dashboard.periodLabel") });
  /** @param {string} group @returns {Promise<Stats>} */
  const load = (group) => get("/stats", { by: group, days: period.value, zone: timeZone() });
  const remember = () => rewriteAddress(withQuery("#/dashboard", { by, days: period.value }));

  function breakdown() {
    const rows = loaded(
      () => load(by),
      (stats) => table(stats, by),
    );
    const panel = h("div", rows.element);
    const items = GROUPS.map((key) => ({ key, label: t(`dashboard.${key}`) }));
    const groups = tabs(t("dashboard.groupBy"), items, panel, (key) => {
      by = /** @type {typeof by} */ (key);
      remember();
      rows.reload();
    });
    groups.mark(by);
    return h("section", groups.element, panel);
  }

  const content = loaded(
    () => load("day"),
    ({ total, rows }) => {
      if (rows.length)
        return [figureTiles(measures(total)), dailyCharts(rows, Number(period.value), signal), breakdown()];
      const text = t("dashboard.emptyText");
      return emptyState("chart", t("dashboard.empty"), text, linkButton(t("nav.new"), "#/"));
    },
  );
  period.addEventListener("change", () => {
    remember();
    content.reload();
  });
  return { element: titledPage(t("nav.dashboard"), period, content.element) };
}
