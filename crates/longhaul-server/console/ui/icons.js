import { svg } from "../lib/dom.js";

const RING = "M2.5 10a7.5 7.5 0 1 0 15 0a7.5 7.5 0 1 0-15 0";
const SHEET = "M11.5 2.5H6A1.5 1.5 0 0 0 4.5 4v12A1.5 1.5 0 0 0 6 17.5h8a1.5 1.5 0 0 0 1.5-1.5V6.5zM11.5 2.5v4h4";
const FRAME = "M4.5 3.5h11a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2h-11a2 2 0 0 1-2-2v-9a2 2 0 0 1 2-2z";

/** Strokes on a grid of 20 by 20. */
const PATHS = {
  agents: "M7.5 2.5h5v4h-5zM2.5 13.5h5v4h-5zM12.5 13.5h5v4h-5zM10 6.5V10M5 13.5V10h10v3.5",
  alert: `${RING}M10 6.5v4M10 13.4v.1`,
  attach: "M15.5 9.5l-5.3 5.3a3.5 3.5 0 0 1-5-5l6-6a2.3 2.3 0 0 1 3.3 3.3l-5.9 5.9a1.1 1.1 0 0 1-1.6-1.6l5-5",
  bell: "M5.5 8a4.5 4.5 0 0 1 9 0c0 4 1.5 5.5 1.5 5.5H4S5.5 12 5.5 8zM8.5 16.5h3",
  box: "M10 2.5l6.5 3.5v8L10 17.5L3.5 14V6zM3.5 6L10 9.5L16.5 6M10 9.5v8",
  chart: "M4.5 16.5v-5M10 16.5v-13M15.5 16.5V8",
  chat: "M5 3.5h10a2 2 0 0 1 2 2V12a2 2 0 0 1-2 2H9l-3.5 3v-3H5a2 2 0 0 1-2-2V5.5a2 2 0 0 1 2-2z",
  check: "M4.5 10.5l3.5 3.5l7.5-8",
  chevron: "M8 5.5l4.5 4.5L8 14.5",
  chip: "M5.5 5.5h9v9h-9zM8 2.5v3M12 2.5v3M8 14.5v3M12 14.5v3M2.5 8h3M2.5 12h3M14.5 8h3M14.5 12h3",
  circle: RING,
  clock: `${RING}M10 6v4l2.5 2`,
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  copy: "M9 7h6a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2V9a2 2 0 0 1 2-2zM13 3H5a2 2 0 0 0-2 2v8",
  diff: "M10 3v8M6 7h8M6 16h8",
  done: `${RING}M7 10.2l2 2l4-4.4`,
  down: "M10 4v12M5 11l5 5l5-5",
  download: "M10 3v10M6 9l4 4l4-4M4 16.5h12",
  edit: "M3.5 16.5l1-4l9-9l3 3l-9 9zM11.5 5.5l3 3",
  file: SHEET,
  flag: "M5 17.5V3.5h10.5L13 7.5l2.5 4H5",
  folder: "M2.5 6a2 2 0 0 1 2-2h3l2 2h6a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2h-11a2 2 0 0 1-2-2z",
  fork: "M10 17v-6L4 4M10 11l6-7M4 8V4h4M16 8V4h-4",
  globe: `${RING}M2.5 10h15M10 2.5c-4 4-4 11 0 15c4-4 4-11 0-15`,
  help: `${RING}M8 8a2 2 0 1 1 3 1.7c-.7.4-1 .8-1 1.5M10 13.7v.1`,
  inbox: "M2.5 11L5 4h10l2.5 7v3a2 2 0 0 1-2 2h-11a2 2 0 0 1-2-2zM2.5 11H7l1 2h4l1-2h4.5",
  info: `${RING}M10 9.5v4M10 6.5v.1`,
  key: "M3 13.5a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M9 11l7.5-7.5M14 6l2.5 2.5",
  leave: "M8 3.5H5A1.5 1.5 0 0 0 3.5 5v10A1.5 1.5 0 0 0 5 16.5h3M8.5 10H17M13.5 6.5L17 10l-3.5 3.5",
  menu: "M3.5 5.5h13M3.5 10h13M3.5 14.5h13",
  more: "M4 9.7h.6v.6H4zM9.7 9.7h.6v.6h-.6zM15.4 9.7h.6v.6h-.6z",
  note: `${SHEET}M7.5 10.5h5M7.5 13.5h3`,
  panel: `${FRAME}M12.5 3.5v13`,
  pause: "M7 4.5v11M13 4.5v11",
  play: "M6 4l10 6l-10 6z",
  plug: "M7 2.5V6M13 2.5V6M5 6h10v3a5 5 0 0 1-10 0zM10 14v3.5",
  plus: "M10 4.5v11M4.5 10h11",
  rewind: "M7 3.5L3.5 7L7 10.5M3.5 7H12a4.5 4.5 0 0 1 0 9H7.5",
  search: "M3.5 9a5.5 5.5 0 1 0 11 0a5.5 5.5 0 1 0-11 0M13 13l4 4",
  shield: "M10 2.5L16 5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5z",
  sliders: "M3 6h7M14 6h3M3 14h3M10 14h7M10 6a2 2 0 1 0 4 0a2 2 0 1 0-4 0M6 14a2 2 0 1 0 4 0a2 2 0 1 0-4 0",
  start: "M4.5 3.5h11M10 17V7M5.5 11.5L10 7l4.5 4.5",
  stop: "M7 5h6a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H7a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2z",
  terminal: `${FRAME}M6 7.5L8.5 10L6 12.5M10.5 12.5H14`,
  tool: "M11 2.5L4 11.5h5.5L9 17.5l7-9h-5.5z",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5 5.5l.8 11.5h8.4l.8-11.5",
  up: "M10 16V4M5 9l5-5l5 5",
  upload: "M10 13V3M6 7l4-4l4 4M4 16.5h12",
  user: "M7 6.5a3 3 0 1 0 6 0a3 3 0 1 0-6 0M4 17c.5-3 3-4.5 6-4.5s5.5 1.5 6 4.5",
};

/** @typedef {keyof typeof PATHS} Name */

/** @param {Name} name */
export const icon = (name) =>
  svg(`svg.icon.icon-${name}`, { viewBox: "0 0 20 20", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
