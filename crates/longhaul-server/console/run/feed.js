import { online } from "../lib/api.js";
import { fill, h, perFrame } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { keyedList } from "../lib/keyed.js";
import { button } from "../ui/buttons.js";
import { failureNote, loadingNote } from "../ui/loading.js";
import { itemVersion, toItems } from "./items.js";
import { createLanding } from "./landing.js";
import { loadEvents } from "./model.js";
import { drawItem } from "./rows.js";
import { anchoredScroller } from "./scroller.js";

const PAGE = 120;
/** What is added at a time while the user scrolls: few enough to draw within a frame or two. */
const STEP = 40;
/** The most events that are held and drawn, however long the run. */
const WINDOW = 400;
/** The next page is fetched when the view comes this close, in pixels, to an end of the window. */
const LOOKAHEAD = 1500;

/** @typedef {{seq: number, offset: number}} Position */

/**
 * A window onto a run's events that pages in both directions.
 * @param {RunModel} model
 * @param {object} options
 * @param {number} options.latest The last event that it may show, until `push` or `skipTo` moves that on.
 * @param {HTMLElement} [options.tail] Shown after the latest event.
 * @param {boolean} [options.replay]
 * @param {() => Set<number>} [options.hidden] Events that the tail shows instead.
 * @param {() => void} [options.onDraw] Runs in the same frame as each change of the rows.
 * @param {AbortSignal} signal
 */
export function createFeed(model, { latest, tail, replay = false, hidden = () => new Set(), onDraw }, signal) {
  /**
   * Consecutive.
   * @type {RunEvent[]}
   */
  let events = [];
  /** Counts the requests, so that a page for an earlier place is thrown away. */
  let epoch = 0;
  let loading = true;
  /** @type {Map<number, number>} */
  const rewinds = new Map();
  const context = { model, replay, openFolds: /** @type {Set<number>} */ (new Set()) };

  const first = () => events[0]?.seq ?? 1;
  const last = () => events.at(-1)?.seq ?? 0;
  const atLatest = () => last() >= latest;

  const notice = h("div.feed-notice", loadingNote());
  const toStart = button(t("feed.start"), () => showEvent(1), { icon: "start", bare: true });
  const toLatest = button(t("feed.latest"), () => showLatest(), { icon: "down", bare: true });
  const scroller = anchoredScroller(
    { label: t("view.conversation"), tail, canFollow: atLatest, onMove: perFrame(moved) },
    signal,
  );
  const landing = createLanding(model, scroller);
  const showRows = keyedList(scroller.rows, {
    key: (item) => item.event.seq,
    version: itemVersion,
    draw: (/** @type {import("./items.js").Item} */ item) => drawItem(item, context),
  });
  toStart.hidden = toLatest.hidden = true;

  function draw() {
    for (const event of events)
      if (event.type === "notice" && event.rewound_to != null) rewinds.set(event.seq, event.rewound_to);
    const known = new Map([...rewinds, ...(model.outline.get()?.rewinds ?? [])].filter(([seq]) => seq <= latest));
    const live = atLatest() && (replay || (online.get() && model.run.get().status === "running"));
    scroller.steady(() => {
      showRows(toItems(events, { rewinds: known, hidden: hidden(), live, agents: model.outline.get()?.agents }));
      landing.keepMarks();
      // While following, the window lags only for a moment, and hiding the tail would take the focus from a card.
      if (tail) tail.hidden = !events.length || !(atLatest() || scroller.isFollowing());
      onDraw?.();
    });
  }

  const redraw = perFrame(() => {
    draw();
    moved();
  });

  function moved() {
    if (signal.aborted || !scroller.element.isConnected) return;
    const { scrollTop } = scroller.element;
    toLatest.hidden = scroller.isFollowing() || (atLatest() && scroller.distanceToEnd() < 80);
    toStart.hidden = toLatest.hidden || (first() === 1 && scrollTop < 80);
    if (loading) return;
    const wantsOlder = first() > 1 && scrollTop < LOOKAHEAD;
    const wantsNewer = !atLatest() && scroller.distanceToEnd() < LOOKAHEAD;
    if (wantsNewer && scroller.isFollowing() && latest - last() > PAGE) showLatest();
    else if (wantsNewer)
      load(last(), Math.min(latest, last() + STEP), (page) => bounded([...events, ...page], "newer"));
    else if (wantsOlder)
      load(Math.max(0, first() - 1 - STEP), first() - 1, (page) => bounded([...page, ...events], "older"));
  }

  /**
   * Drops events from the far end, unless that end is near too and would be fetched again at once.
   * @param {RunEvent[]} all
   * @param {"older" | "newer"} keep
   */
  function bounded(all, keep) {
    const room = keep === "newer" ? scroller.element.scrollTop : scroller.distanceToEnd();
    const size = room > 2 * LOOKAHEAD ? WINDOW : 3 * WINDOW;
    return keep === "newer" ? all.slice(-size) : all.slice(0, size);
  }

  /**
   * @param {number} after
   * @param {number} upTo
   * @param {(page: RunEvent[]) => RunEvent[]} merge
   * @param {() => void} [place]
   */
  async function load(after, upTo, merge, place) {
    const mine = ++epoch;
    loading = true;
    try {
      const page = await loadEvents(model, after, upTo);
      if (mine !== epoch || signal.aborted) return;
      // Should a page be missing, asking again at once would never end.
      if (!page.length && upTo > after) throw new Error(t("feed.missing"));
      events = merge(page);
    } catch (error) {
      if (mine === epoch)
        fill(
          notice,
          failureNote(error, () => load(after, upTo, merge, place)),
        );
      return;
    }
    loading = false;
    fill(notice);
    draw();
    place?.();
    redraw();
  }

  function showLatest() {
    if (loading || last() !== latest) return load(Math.max(0, latest - PAGE), latest, (page) => page, scroller.follow);
    scroller.follow();
    moved();
  }

  /** @param {number} seq @param {(seq: number) => void} place */
  function loadAround(seq, place) {
    const target = Math.max(1, Math.min(seq, latest));
    return load(
      Math.max(0, target - PAGE / 2),
      Math.min(latest, target + PAGE),
      (page) => page,
      () => place(target),
    );
  }

  /** @param {number} seq @param {import("./matches.js").Match} [match] */
  function showEvent(seq, match) {
    return loadAround(seq, (target) => landing.land(target, match));
  }

  model.outline.watch((outline) => outline && redraw(), signal);

  return {
    element: h("div.feed-frame", scroller.element, notice, h("div.feed-jumps", toStart, toLatest)),
    redraw,
    showLatest,
    showEvent,
    /**
     * Where the user is reading, or `null` if they follow the end.
     * @returns {Position | null}
     */
    position: () => (scroller.isFollowing() ? null : (scroller.anchors()[0] ?? null)),
    /** @param {Position} position */
    restore: ({ seq, offset }) => loadAround(seq, (target) => scroller.reveal(target, offset)),
    /**
     * Takes the next event. If it cannot be added now, it is fetched when the view gets there.
     * @param {RunEvent} event
     */
    push(event) {
      latest = Math.max(latest, event.seq);
      const fits = scroller.isFollowing() || events.length < WINDOW;
      if (!loading && fits && event.seq === last() + 1) events = [...events, event].slice(-WINDOW);
      redraw();
    },
    /** @param {number} seq */
    skipTo(seq) {
      latest = seq;
      redraw();
    },
  };
}
