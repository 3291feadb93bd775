import { fill, h, onResize, perFrame, svg } from "../lib/dom.js";
import { keyedList } from "../lib/keyed.js";
import { statusDot, toneClass } from "../ui/status.js";

/**
 * @typedef {object} GraphNode
 * @property {string} id
 * @property {string[]} after The nodes that lead to it.
 * @property {string} title
 * @property {string} detail
 * @property {Status | TaskStatus} status
 *
 * @typedef {GraphNode & {column: number, row: number}} Placed
 * @typedef {Placed & {x: number, y: number, width: number}} Box
 */

const NODE = { height: 52, narrowest: 132, widest: 230 };
const GAP = { x: 36, y: 10, indent: 24 };

/**
 * Each leaf has a row, and a parent sits midway along its children, who follow it in the list.
 * @param {GraphNode[]} nodes
 */
export function placeTree(nodes) {
  const ids = new Set(nodes.map(({ id }) => id));
  let rows = 0;
  /** @param {GraphNode} node @param {number} column @returns {Placed[]} */
  function place(node, column) {
    const branches = nodes.filter(({ after }) => after[0] === node.id).map((child) => place(child, column + 1));
    const row = branches.length ? (branches[0][0].row + branches[branches.length - 1][0].row) / 2 : rows++;
    return [{ ...node, column, row }, ...branches.flat()];
  }
  return nodes.filter(({ after }) => !ids.has(after[0])).flatMap((root) => place(root, 0));
}

/**
 * Each node goes in the column after the last of those that it waits for.
 * @param {GraphNode[]} nodes
 * @returns {Placed[]}
 */
export function placeLayers(nodes) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  /** @type {Map<string, number>} */
  const columns = new Map();
  /** @param {string} id @returns {number} */
  function columnOf(id) {
    const node = byId.get(id);
    if (node && !columns.has(id)) {
      // Set first, so that a cycle ends here.
      columns.set(id, 0);
      columns.set(id, 1 + Math.max(-1, ...node.after.map(columnOf)));
    }
    return columns.get(id) ?? -1;
  }
  /** @type {GraphNode[][]} */
  const layers = [];
  for (const node of nodes) (layers[columnOf(node.id)] ??= []).push(node);
  const tallest = Math.max(0, ...Object.values(layers).map((layer) => layer.length));
  return layers.flatMap((layer, column) =>
    layer.map((node, index) => ({ ...node, column, row: index + (tallest - layer.length) / 2 })),
  );
}

/**
 * Left to right if the columns fit, and otherwise as an indented list.
 * @param {Placed[]} nodes
 * @param {number} room
 */
function arrange(nodes, room) {
  const columns = 1 + Math.max(0, ...nodes.map(({ column }) => column));
  const width = Math.min(NODE.widest, (room + GAP.x) / columns - GAP.x);
  const stacked = width < NODE.narrowest || room < 420;
  const indent = Math.min(GAP.indent, room / 2 / columns);
  const boxes = nodes.map((node, index) => {
    const x = node.column * (stacked ? indent : width + GAP.x);
    return { ...node, x, y: (stacked ? index : node.row) * (NODE.height + GAP.y), width: stacked ? room - x : width };
  });
  /** @param {Box} from @param {Box} to */
  function edge(from, to) {
    const [y1, y2] = [from.y + NODE.height / 2, to.y + NODE.height / 2];
    if (stacked) return `M${from.x + indent / 2} ${y1}V${y2 - 6}q0 6 6 6H${to.x}`;
    const bend = to.x - GAP.x / 2;
    const turn = Math.sign(y2 - y1) * 8;
    return `M${from.x + from.width} ${y1}H${bend - 8}q8 0 8 ${turn}V${y2 - turn}q0 ${turn} 8 ${turn}H${to.x - 2}m-4-4l4 4l-4 4`;
  }
  return { boxes, edge };
}

/**
 * Nodes are buttons over an SVG of the edges, so that they take the focus and clip their text.
 * @param {(id: string) => void} onPick
 * @param {AbortSignal} signal
 */
export function graph(onPick, signal) {
  const edges = svg("svg", { "aria-hidden": true });
  const layer = h("div");
  const element = h("div.graph", edges, layer);
  /** @type {Placed[]} */
  let nodes = [];

  /** @param {Box} box */
  function drawNode({ id, x, y, width, status, title, detail }) {
    const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${NODE.height}px` };
    const props = {
      type: "button",
      class: toneClass(status),
      style,
      title: `${title}\n${detail}`,
      onclick: () => onPick(id),
    };
    return h("button.node", props, statusDot(status), h("strong.clip", title), h("span.clip", detail));
  }
  const showNodes = keyedList(layer, { key: (box) => box.id, draw: drawNode });

  const draw = perFrame(() => {
    const { boxes, edge } = arrange(nodes, element.clientWidth);
    const byId = new Map(boxes.map((box) => [box.id, box]));
    element.style.height = `${Math.max(0, ...boxes.map(({ y }) => y + NODE.height))}px`;
    fill(
      edges,
      boxes.map((box) =>
        box.after
          .map((id) => byId.get(id))
          .map((from) => from && svg("path", { class: toneClass(box.status), d: edge(from, box) })),
      ),
    );
    showNodes(boxes);
  });
  onResize([element], draw, signal);

  return {
    element,
    /** @param {Placed[]} placed */
    show(placed) {
      nodes = placed;
      draw();
    },
  };
}
