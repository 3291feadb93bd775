import { h, onResize } from "../lib/dom.js";

/** Within this of the end, the view counts as being at the end. */
const END_SLACK = 32;

/**
 * A scrolling list of rows, each with its `data-seq`, that holds its place when rows come and go. It does its own
 * anchoring, since Safari has none.
 * @param {{label: string, tail: Child, canFollow: () => boolean, onMove: () => void}} options
 * @param {AbortSignal} signal
 */
export function anchoredScroller({ label, tail, canFollow, onMove }, signal) {
  const rows = h("div.rows");
  const content = h("div.feed-content", rows, tail);
  const element = h("div.feed", { tabindex: 0, role: "region", "aria-label": label }, content);
  let following = true;
  let lastTop = 0;
  /**
   * What `bringIntoView` has shown, until the view moves on.
   * @type {HTMLElement | undefined}
   */
  let centred;

  const distanceToEnd = () => element.scrollHeight - element.scrollTop - element.clientHeight;
  const children = () => /** @type {HTMLElement[]} */ ([...rows.children]);
  /** @param {number} seq */
  const rowOf = (seq) => children().find(({ dataset }) => Number(dataset.seq) === seq || Number(dataset.also) === seq);
  /** @param {number} top */
  function scrollTo(top) {
    if (Math.abs(top - element.scrollTop) >= 0.5) element.scrollTop = top;
    lastTop = element.scrollTop;
  }
  /** @param {Element} row */
  const offsetOf = (row) => row.getBoundingClientRect().top - element.getBoundingClientRect().top;

  /** Takes note of the user's scrolling. It also runs before a change, as scroll events come a frame late. */
  function track() {
    if (following || Math.abs(element.scrollTop - lastTop) > 1) centred = undefined;
    if (distanceToEnd() < END_SLACK && element.scrollTop > lastTop) following ||= canFollow();
    else if (element.scrollTop < lastTop - 1 && distanceToEnd() > 2) following = false;
    lastTop = element.scrollTop;
  }

  /** The first rows in view, and how far each is from the top. */
  function anchors() {
    const [all, top] = [children(), element.scrollTop];
    const first = all.findIndex((row) => row.offsetTop + row.offsetHeight > top);
    return all
      .slice(first)
      .slice(0, 3)
      .map((row) => ({ seq: Number(row.dataset.seq), offset: offsetOf(row) }));
  }

  element.addEventListener("scroll", () => {
    track();
    onMove();
  });
  // Whoever opens a fold wants to read it, and not be carried to the end.
  content.addEventListener("click", (event) => {
    if (!following || !(/** @type {Element} */ (event.target).closest("summary"))) return;
    following = false;
    setTimeout(() => {
      following = distanceToEnd() < END_SLACK && canFollow();
      onMove();
    }, 100);
  });
  function resized() {
    track();
    if (following) scrollTo(element.scrollHeight);
    onMove();
  }
  onResize([element, content], resized, signal);

  /**
   * Centres a part of a row, also within any box that scrolls by itself, and stays there as the run goes on.
   * @param {HTMLElement} [part]
   */
  function bringIntoView(part) {
    if (!part?.isConnected) return;
    part.scrollIntoView({ block: "center", inline: "nearest" });
    lastTop = element.scrollTop;
    following = false;
    centred = part;
  }
  // The receipt may come later, and take room from the view.
  onResize([element], () => bringIntoView(centred), signal);

  return {
    element,
    rows,
    rowOf,
    anchors,
    distanceToEnd,
    isFollowing: () => following,
    follow() {
      following = true;
      scrollTo(element.scrollHeight);
    },
    /**
     * Changes the rows without moving what is in view.
     * @param {() => void} change
     */
    steady(change) {
      track();
      const before = following ? [] : anchors();
      change();
      if (following) return scrollTo(element.scrollHeight);
      // The first row of a window can gain or lose its label, so the later anchors are the truer ones.
      for (const { seq, offset } of before.reverse()) {
        const row = rows.querySelector(`[data-seq="${seq}"]`);
        if (row) return scrollTo(element.scrollTop + offsetOf(row) - offset);
      }
    },
    /**
     * Puts the row that shows `seq`, or else the next one, at `offset` from the top.
     * @param {number} seq
     * @param {number} offset
     */
    reveal(seq, offset) {
      centred = undefined;
      const all = children();
      const row = rowOf(seq) ?? all.find(({ dataset }) => Number(dataset.seq) > seq) ?? all.at(-1);
      if (row) scrollTo(element.scrollTop + offsetOf(row) - offset);
      following = distanceToEnd() < 2 && canFollow();
      return row;
    },
    bringIntoView,
  };
}
