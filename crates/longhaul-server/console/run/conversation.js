import { online } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { rewriteAddress, runHref } from "../lib/router.js";
import { personal } from "../lib/storage.js";
import { successiveSignals } from "../lib/store.js";
import { claimStart, refreshLive } from "../shell/live.js";
import { offerFocus, passingFocus } from "../ui/focus.js";
import { callout } from "../ui/layout.js";
import { replyDrafts } from "./drafts.js";
import { createFeed } from "./feed.js";
import { linkedMatch } from "./matches.js";
import { questionCard, questionList } from "./question.js";
import { receiptCard } from "./receipt.js";
import { steering } from "./steering.js";
import { stoppedCard } from "./stopped.js";
import { followEvents } from "./stream.js";

/**
 * Events after which the run's status or its open questions differ.
 * @param {RunEvent} event
 */
function changesState(event) {
  if (event.type === "notice") return event.about === "resumed";
  return (
    ["question", "answered", "run_finished"].includes(event.type) || (event.type === "agent_started" && !event.instance)
  );
}

/** @param {RunModel} model @param {AbortSignal} signal @param {Route} route @returns {View} */
export function conversationView(model, signal, route) {
  const drafts = replyDrafts();
  const [questions, stopped, trouble] = [h("div.stack"), h("div"), h("div")];
  const working = h("div.line", h("span.spinner"), t("feed.working"));
  const tail = h(
    "div.feed-tail",
    drafts.element,
    working,
    h("div.cards", { "aria-live": "polite" }, trouble, questions, stopped),
  );

  const refresh = () => Promise.all([model.refresh(), refreshLive()]);
  const showQuestions = questionList(questions, (question) => questionCard(question, refresh));
  const nextStopSignal = successiveSignals(signal);
  const showStop = keyedSlot(stopped, (/** @type {Stop} */ stop) => stoppedCard(model, stop, nextStopSignal()));
  model.stop.watch((stop) => stop || nextStopSignal(), signal);

  /** The cards of the tail stand in for the rows of open questions, and of the stop that the run is in. */
  function hidden() {
    const stop = model.stop.get();
    const ending = stop && stop.status !== "interrupted" ? [stop.seq] : [];
    return new Set([...model.questions.get().map(({ event }) => event.seq), ...ending]);
  }

  /** Where a fork or a rewind has landed on an open question, its answer is the way on. */
  function shownStop() {
    const stop = model.stop.get();
    const isAsking = model.questions.get().some(({ event }) => !event.aside);
    return stop?.isCutShort && isAsking ? null : stop;
  }

  function drawTail() {
    const { status } = model.run.get();
    drafts.flush();
    function showCards() {
      showQuestions(model.questions.get());
      showStop(shownStop());
    }
    passingFocus(tail, showCards, () => box.input);
    working.hidden = status !== "running" || model.questions.get().length > 0 || !online.get();
  }

  const latest = model.run.get().last_seq;
  const feed = createFeed(model, { latest, tail, hidden, onDraw: drawTail }, signal);
  const box = steering(model, feed.showLatest, signal);
  model.run.watch(({ status }) => {
    if (status === "interrupted") drafts.clear();
    feed.redraw();
  }, signal);
  online.watch(feed.redraw, signal);
  if (claimStart(model.id)) queueMicrotask(() => offerFocus(box.input));

  /** @param {number} after */
  function onOpen(after) {
    // A new stream sends the text so far again.
    drafts.clear();
    feed.skipTo(after);
  }
  /** @param {RunEvent} event */
  function onEvent(event) {
    drafts.take(event);
    if (event.seq) feed.push(event);
    else if (event.type === "error") fill(trouble, callout("bad", event.text));
    else feed.redraw();
    if (changesState(event)) refresh();
  }
  followEvents(model, latest, { onOpen, onEvent }, signal);

  const positionKey = `position:${model.id}`;
  const savePosition = () => personal.set(positionKey, feed.position());
  signal.addEventListener("abort", savePosition);
  addEventListener("pagehide", savePosition, { signal });

  /**
   * Shows the event that a link names. The address then drops it, so that a reload keeps the reader's place.
   * @param {Route} route
   */
  function showLinked({ query }) {
    const seq = Math.floor(Number(query.at));
    if (!(seq > 0)) return false;
    feed.showEvent(seq, linkedMatch(query));
    rewriteAddress(runHref(model.id));
    return true;
  }

  if (!showLinked(route)) {
    const position = personal.get(positionKey, /** @type {import("./feed.js").Position | null} */ (null));
    // A question that waits matters more than where the reader once was.
    if (position && !model.run.get().questions) feed.restore(position);
    else feed.showLatest();
  }

  return {
    element: h("div.conversation", receiptCard(model, signal), feed.element, box.element),
    navigate(next) {
      showLinked(next);
      return true;
    },
  };
}
