import { locale, t } from "./i18n.js";

/**
 * Making a formatter costs far more than using one.
 * @type {Map<string, unknown>}
 */
const formatters = new Map();

/**
 * @template F, O
 * @param {new (locale: string, options: O) => F} Formatter
 * @param {NoInfer<O>} options
 */
function formatter(Formatter, options) {
  const key = Formatter.name + locale.get() + JSON.stringify(options);
  if (!formatters.has(key)) formatters.set(key, new Formatter(locale.get(), options));
  return /** @type {F} */ (formatters.get(key));
}

/** @param {number} value @param {Intl.NumberFormatOptions} [options] */
export const number = (value, options = {}) => formatter(Intl.NumberFormat, options).format(value);

/** @param {number} value */
export const compact = (value) => number(value, { notation: "compact", maximumFractionDigits: 1 });

/** @param {number | null} share */
export const percent = (share) => (share == null ? "–" : number(share, { style: "percent" }));

/** @param {number | null} cost In dollars; `null` is an unknown price, which is not a free one. */
export function money(cost) {
  if (cost == null) return t("usage.unknown");
  const maximumFractionDigits = cost < 0.1 ? 4 : 2;
  return number(cost, { style: "currency", currency: "USD", currencyDisplay: "narrowSymbol", maximumFractionDigits });
}

/** @param {Usage} usage */
export const totalTokens = (usage) => usage.input_tokens + usage.output_tokens;

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${number(count / 1000 ** power, { maximumFractionDigits: 1 })} ${["B", "kB", "MB", "GB"][power]}`;
}

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
  ["second", 1000],
];

/** @param {number} ms */
export function duration(ms) {
  const [unit, size] = UNITS.find(([, size]) => ms >= size) ?? ["millisecond", 1];
  return number(ms / size, {
    style: "unit",
    unit,
    unitDisplay: "short",
    maximumFractionDigits: ms < 10 * size ? 1 : 0,
  });
}

/** @param {string} time */
export function relative(time) {
  const ms = Date.parse(time) - Date.now();
  const [unit, size] = UNITS.slice(0, -1).find(([, size]) => Math.abs(ms) >= size) ?? ["second", Infinity];
  return formatter(Intl.RelativeTimeFormat, { numeric: "auto" }).format(Math.round(ms / size), unit);
}

/** @param {string | number} time @param {Intl.DateTimeFormatOptions} [options] */
export const dateTime = (time, options = { dateStyle: "medium", timeStyle: "short" }) =>
  formatter(Intl.DateTimeFormat, options).format(new Date(time));

/** @param {string} date As `2030-01-31`. */
export const day = (date) => dateTime(date, { month: "short", day: "numeric", timeZone: "UTC" });

export const timeZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {string} path */
export const baseName = (path) => path.split(/[\\/]/).findLast(Boolean) ?? path;

/**
 * The start of a text, for a place that has one line.
 * @param {string} text
 */
export const oneLine = (text) => text.slice(0, 240).replace(/\s+/g, " ").trim();

/**
 * A run's task without the list of attachments that the server appends. The server may have put it all on one line.
 * @param {string} task
 */
export const runTitle = (task) => task.replace(/\s+Attached:\s- .*/s, "");

/** @param {...(string | false | null | undefined)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
