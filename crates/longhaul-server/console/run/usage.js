import { compact, money, number, percent } from "../lib/format.js";
import { t } from "../lib/i18n.js";

/** @param {Usage} usage @param {number} steps @returns {[string, string][]} */
export function usageFacts(usage, steps) {
  return [
    [t("usage.cost"), money(usage.cost)],
    [t("usage.steps"), number(steps)],
    [t("usage.requests"), number(usage.requests)],
    [t("usage.input"), compact(usage.input_tokens)],
    [t("usage.output"), compact(usage.output_tokens)],
    [t("usage.cacheShare"), percent(usage.input_tokens ? usage.cached_tokens / usage.input_tokens : null)],
  ];
}
