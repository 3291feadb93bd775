// Takes the reader to the event that a link names, and within it to the match of a search.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { codeBlock } from "../ui/code.js";
import { loaded } from "../ui/loading.js";
import { markWords, textNodes, wordPattern } from "./matches.js";

/** @typedef {import("./matches.js").Match} Match */

/** How far from the top of the view the row is put, in pixels. */
const ROW_OFFSET = 64;
const FLASH_MS = 2500;
/** How many characters of an event's whole text are shown on each side of a match. */
const PASSAGE_REACH = 1500;

/** @param {Element} row */
function openFold(row) {
  const fold = row.querySelector("details");
  if (!fold || fold.open) return;
  fold.open = true;
  // The fold builds its body at this event, which the browser sends only later.
  fold.dispatchEvent(new Event("toggle"));
}

/**
 * Marks the words in `root`. Gives the first mark, and the one in the quote if `root` has that.
 * @param {Element} root
 * @param {Match} match
 */
function markMatch(root, { words, quote }) {
  // A fold's summary is cut off where its line ends, so a match there may be out of sight.
  const inBody = (/** @type {Node} */ node) => !node.parentElement?.closest("summary");
  const holder = textNodes(root).find((node) => inBody(node) && node.data.includes(quote));
  const start = holder?.splitText(holder.data.indexOf(quote));
  const marks = [...markWords(root, words).querySelectorAll("mark")];
  return {
    first: marks.find(inBody) ?? marks[0],
    quoted: start && marks.find((mark) => start.compareDocumentPosition(mark) & Node.DOCUMENT_POSITION_FOLLOWING),
  };
}

/**
 * The match within its event's whole text, for what no row shows: the middle of a long result, an unused reply.
 * @param {RunModel} model
 * @param {Match} match
 * @param {(mark?: HTMLElement) => void} onShown
 */
function passage(model, match, onShown) {
  /** @param {{text: string}} whole */
  function draw({ text }) {
    const at = text.includes(match.quote) ? text.indexOf(match.quote) : text.search(wordPattern(match.words));
    const block = codeBlock(text.slice(Math.max(0, at - PASSAGE_REACH), at + PASSAGE_REACH));
    const { first, quoted } = markMatch(block, match);
    queueMicrotask(() => onShown(quoted ?? first));
    return block;
  }
  const text = loaded(() => get(`${model.base}/text/${match.source}`), draw);
  return h("div.fold-body.passage", h("h4", t("search.passage")), text.element);
}

/**
 * @param {RunModel} model
 * @param {ReturnType<typeof import("./scroller.js").anchoredScroller>} scroller
 */
export function createLanding(model, scroller) {
  /** @type {{seq: number, match: Match, row: HTMLElement} | undefined} */
  let marked;

  /**
   * @param {HTMLElement} row
   * @param {number} seq
   * @param {Match} match
   * @param {(mark?: HTMLElement) => void} onShown
   */
  function showMatch(row, seq, match, onShown) {
    marked = { seq, match, row };
    if (row !== scroller.rowOf(seq)) {
      // The event has no row, and the words of its neighbour are not the match.
      const side = Number(row.dataset.seq) > seq ? "afterbegin" : "beforeend";
      row.insertAdjacentElement(side, passage(model, match, onShown));
      return;
    }
    openFold(row);
    const { first, quoted } = markMatch(row.querySelector(".row-body") ?? row, match);
    // Markdown and arguments are laid out anew, but an output is shown as it is, so there the quote must be found.
    const isOutput = match.source === seq && !!row.querySelector("pre.code");
    const mark = isOutput ? quoted : (quoted ?? first);
    if (mark) onShown(mark);
    else row.append(passage(model, match, onShown));
  }

  function clearMarks() {
    for (const mark of marked?.row.querySelectorAll("mark") ?? []) mark.replaceWith(...mark.childNodes);
    marked?.row.querySelector(".passage")?.remove();
    marked?.row.normalize();
    marked = undefined;
  }

  return {
    /** @param {number} seq @param {Match} [match] */
    land(seq, match) {
      clearMarks();
      const row = scroller.reveal(seq, ROW_OFFSET);
      if (!row || seq === 1) return;
      if (match) showMatch(row, seq, match, scroller.bringIntoView);
      else openFold(row);
      row.classList.add("found");
      setTimeout(() => row.classList.remove("found"), FLASH_MS);
    },
    /** Marks the match again if its row has been drawn anew, and leaves the view where it is. */
    keepMarks() {
      if (!marked || marked.row.isConnected) return;
      const row = scroller.rowOf(marked.seq);
      if (row) showMatch(row, marked.seq, marked.match, () => {});
    },
  };
}
