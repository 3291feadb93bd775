import { fill, h, onResize, perFrame, svg } from "../lib/dom.js";

/**
 * @typedef {object} ChartData
 * @property {number[]} xs Whole numbers, in rising order.
 * @property {{name: string, values: number[]}[]} series One or two.
 * @property {number[]} [marks] Places on the x axis that get a tick.
 *
 * @typedef {object} ChartOptions
 * @property {string} title
 * @property {(x: number) => string} formatX
 * @property {(y: number) => string} formatY
 * @property {boolean} [bars]
 * @property {string} [markName]
 * @property {(index: number) => void} [onPick]
 */

const HEIGHT = 200;
const PAD = { top: 10, right: 12, bottom: 26, left: 56 };
const FLOOR = HEIGHT - PAD.bottom;

/**
 * Round values from 0 to at least `most`.
 * @param {number} most
 */
function roundTicks(most) {
  if (most <= 0) return [0, 1];
  const magnitude = 10 ** Math.floor(Math.log10(most / 4));
  const step = magnitude * ([1, 2, 5].find((factor) => factor * magnitude * 4 >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

/** @param {ChartData} data @param {ChartOptions} options @param {number} width */
function plot({ xs, series, marks = [] }, { formatX, formatY, bars }, width) {
  const ticks = roundTicks(Math.max(...series.flatMap(({ values }) => values)));
  const margin = bars || xs.length === 1 ? 0.5 : 0;
  const [from, to] = [xs[0] - margin, xs[xs.length - 1] + margin];
  const unit = (width - PAD.left - PAD.right) / (to - from || 1);
  /** @param {number} value */
  const x = (value) => PAD.left + (value - from) * unit;
  /** @param {number} value */
  const y = (value) => FLOOR - (value / ticks[ticks.length - 1]) * (FLOOR - PAD.top);
  /** @param {number[]} values */
  const drawBars = (values) => {
    const thickness = Math.min(28, unit * 0.7);
    return values.map((value, i) =>
      svg("rect", { x: x(xs[i]) - thickness / 2, y: y(value), width: thickness, height: FLOOR - y(value), rx: 2 }),
    );
  };
  /** @param {number[]} values */
  const drawLine = (values) => {
    const line = `M${values.map((value, i) => `${x(xs[i]).toFixed(1)} ${y(value).toFixed(1)}`).join("L")}`;
    const dots = values.length <= 40 && values.map((value, i) => svg("circle", { cx: x(xs[i]), cy: y(value), r: 2.5 }));
    return [svg("path.area", { d: `${line}V${FLOOR}H${x(xs[0])}z` }), svg("path.stroke", { d: line }), dots];
  };
  const stride = Math.ceil(roundTicks((to - from) * Math.max(1, 320 / width))[1]);
  const labels = [];
  for (let at = Math.ceil(xs[0] / stride) * stride; at <= to; at += stride) labels.push(at);
  const picture = svg(
    "svg",
    { width, height: HEIGHT, "aria-hidden": true },
    ticks.map((tick) => [
      svg("path.rule", { d: `M${PAD.left} ${Math.round(y(tick)) + 0.5}H${width - PAD.right}` }),
      svg("text", { x: PAD.left - 8, y: y(tick) + 4, "text-anchor": "end" }, formatY(tick)),
    ]),
    labels.map((at) =>
      svg("text", { x: x(at), y: HEIGHT - 4, "text-anchor": x(at) > width - 40 ? "end" : "middle" }, formatX(at)),
    ),
    series.map(({ values }, index) => svg(`g.series-${index}`, bars ? drawBars(values) : drawLine(values))),
    marks.filter((at) => at >= from && at <= to).map((at) => svg("path.mark", { d: `M${x(at)} ${FLOOR - 5}v10` })),
  );
  return { picture, places: xs.map(x) };
}

/**
 * A line or bar chart that fits its card. The pointer or the arrow keys read off its values.
 * @param {ChartOptions} options
 * @param {AbortSignal} signal
 */
export function chart(options, signal) {
  const canvas = h("div");
  const legend = h("div.legend");
  const cursor = h("div.chart-cursor", { hidden: true });
  const tip = h("div.chart-tip", { hidden: true, role: "status" });
  const area = h("div.chart", { tabindex: 0, role: "group", "aria-label": options.title }, canvas, cursor, tip);
  /** @type {ChartData} */
  let data = { xs: [], series: [] };
  /** @type {number[]} */
  let places = [];
  let pointed = -1;

  const draw = perFrame(() => {
    if (!data.xs.length || !area.clientWidth) return;
    const drawn = plot(data, options, area.clientWidth);
    places = drawn.places;
    fill(canvas, drawn.picture);
    const names =
      data.series.length > 1 && data.series.map(({ name }, index) => h("span", { class: `series-${index}` }, name));
    fill(legend, names, !!data.marks?.length && h("span.mark", options.markName));
  });

  /** @param {number} index -1 for none. */
  function point(index) {
    pointed = index;
    cursor.hidden = tip.hidden = !(index in data.xs);
    if (tip.hidden) return;
    const rows = data.series.map(({ name, values }) => h("div", h("span.muted", name), options.formatY(values[index])));
    fill(tip, h("strong", options.formatX(data.xs[index])), rows);
    const left = places[index];
    cursor.style.left = `${left}px`;
    tip.style.left = `${Math.max(0, left > area.clientWidth / 2 ? left - tip.offsetWidth - 10 : left + 10)}px`;
  }

  area.addEventListener("pointermove", (event) => {
    const x = event.clientX - area.getBoundingClientRect().left;
    const distances = places.map((place) => Math.abs(place - x));
    point(distances.indexOf(Math.min(...distances)));
  });
  for (const type of ["pointerleave", "blur"]) area.addEventListener(type, () => point(-1));
  const pick = () => pointed >= 0 && options.onPick?.(pointed);
  area.addEventListener("click", pick);
  area.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) point(Math.max(0, Math.min(places.length - 1, pointed + step)));
    if (event.key === "Enter") pick();
  });
  onResize([area], draw, signal);

  return {
    element: h("section.card.stack", h("header.heading", h("h3", options.title), legend), area),
    /** @param {ChartData} next */
    show(next) {
      data = next;
      draw();
    },
  };
}
