// Marks the words of a search, and carries a match from the search page to its run.
import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { runHref } from "../lib/router.js";

/**
 * @typedef {object} Match
 * @property {number} source The event whose text has the match. For a call, that is the reply which made it.
 * @property {string[]} words
 * @property {string} quote The text around the match, which tells it from other places with the same words.
 */

/** How many characters a quote has on each side of the start of its match. */
const QUOTE_REACH = 40;
/** How many lines a hit has before its matching one, unless its text starts later than that. */
const LINES_BEFORE = 2;
/** The server puts this before a line that it has cut, to tell an agent how to read on. */
const CUT_NOTE = /^\[part of a long line, from column=\d+\] /;

/** A letter or digit of the usual scripts that put spaces between words. */
const SPACED = /[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\d]/u;

/** As on the server, such a word is not found in the middle of another. @param {string} word */
function patternOf(word) {
  const literal = word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  return SPACED.test(word[0]) ? `(?<!${SPACED.source})${literal}` : literal;
}

/** @param {string[]} words */
export function wordPattern(words) {
  const longestFirst = words.toSorted((a, b) => b.length - a.length);
  return new RegExp(longestFirst.map(patternOf).join("|"), "giu");
}

/**
 * The text in `root`, without the labels of its controls.
 * @param {Element} root
 */
export function textNodes(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  return nodes.filter((node) => !node.parentElement?.closest("button, .step-actions"));
}

/**
 * Wraps each of `words` in a `mark`. A text node stays in its place, with what comes before its first match.
 * @template {Element} E
 * @param {E} root
 * @param {string[]} words
 */
export function markWords(root, words) {
  if (!words.length) return root;
  const pattern = wordPattern(words);
  for (const node of textNodes(root)) {
    for (const { index, 0: word } of [...node.data.matchAll(pattern)].reverse()) {
      node.splitText(index + word.length);
      node.splitText(index).replaceWith(h("mark", word));
    }
  }
  return root;
}

/**
 * A hit's text from just before its match, and the quote that leads back to that place.
 * @param {Hit} hit
 */
export function excerptOf(hit) {
  const lines = hit.lines.map((line) => line.replace(CUT_NOTE, ""));
  const counts = lines.map((line) => hit.words.filter((word) => wordPattern([word]).test(line)).length);
  const most = Math.max(...counts);
  const best = hit.line > 1 && counts[LINES_BEFORE] === most ? LINES_BEFORE : counts.indexOf(most);
  const line = lines[best];
  // In code points, since half of a pair could not go into an address.
  const letters = [...line];
  const at = [...line.slice(0, Math.max(0, line.search(wordPattern(hit.words))))].length;
  const start = Math.max(0, at - QUOTE_REACH);
  const opening = start ? ["…" + letters.slice(start).join("")] : [lines[best - 1]?.slice(-2 * QUOTE_REACH), line];
  return {
    text: [...opening, ...lines.slice(best + 1)].filter((part) => part?.trim()).join("\n"),
    quote: letters.slice(start, at + QUOTE_REACH).join(""),
  };
}

/** @param {Hit} hit @param {string} quote */
export const matchHref = ({ run, seq, shown_at, words }, quote) =>
  withQuery(runHref(run), { at: shown_at, source: seq, words: words.join(" "), quote });

/**
 * The match that a link of `matchHref` names.
 * @param {Values} query
 * @returns {Match | undefined}
 */
export function linkedMatch({ source, words = "", quote = "" }) {
  if (!/^\d+$/.test(source) || !words.trim()) return;
  return { source: Number(source), words: words.trim().split(/\s+/), quote };
}
