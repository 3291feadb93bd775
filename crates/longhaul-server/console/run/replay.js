import { fill, h } from "../lib/dom.js";
import { dateTime, number } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { keyedSlot } from "../lib/keyed.js";
import { ignoreApiError, sleep } from "../lib/poll.js";
import { successiveSignals } from "../lib/store.js";
import { button } from "../ui/buttons.js";
import { select } from "../ui/forms.js";
import { createFeed } from "./feed.js";
import { loadEvents } from "./model.js";

const SPEEDS = [0.5, 1, 2, 4, 16, 64];
const READ_AHEAD = 200;
/**
 * The real pause before an event is kept within these, so that a script can be followed and a night's wait is skipped.
 */
const [SHORTEST_MS, LONGEST_MS] = [250, 2000];

/**
 * Plays a run from its stored events.
 * @param {RunModel} model
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function replayView(model, signal) {
  const total = model.run.get().last_seq;
  let position = 1;
  let playing = false;
  const feed = createFeed(model, { latest: position, replay: true }, signal);
  const nextSignal = successiveSignals(signal);

  const speed = select(
    "speed",
    SPEEDS.map((factor) => [String(factor), `${number(factor)}×`]),
    "1",
    { "aria-label": t("replay.speed") },
  );
  const scrubber = h("input", { type: "range", min: 1, max: total, value: 1, "aria-label": t("replay.position") });
  const [counter, clock, toggle] = [h("span"), h("span.replay-clock"), h("span.contents")];
  const showToggle = keyedSlot(toggle, (/** @type {"play" | "pause"} */ action) =>
    button(t(`replay.${action}`), playOrPause, { icon: action, kind: "primary", bare: true }),
  );

  /** @param {number} seq @param {string} [time] */
  function moveTo(seq, time) {
    position = scrubber.valueAsNumber = seq;
    fill(counter, `${number(seq)} / ${number(total)}`);
    fill(clock, time && dateTime(time, { timeStyle: "medium" }));
  }

  /** @param {AbortSignal} stopped */
  async function advance(stopped) {
    let before = Infinity;
    while (position < total && !stopped.aborted) {
      const events = await loadEvents(model, position, Math.min(total, position + READ_AHEAD)).catch(ignoreApiError);
      if (!events?.length) await sleep(LONGEST_MS);
      for (const event of events ?? []) {
        const time = Date.parse(event.time);
        await sleep(Math.min(LONGEST_MS, Math.max(SHORTEST_MS, time - before)) / Number(speed.value));
        if (stopped.aborted) return;
        before = time;
        feed.push(event);
        moveTo(event.seq, event.time);
      }
    }
    if (!stopped.aborted) setPlaying(false);
  }

  /** @param {number} seq */
  function seek(seq) {
    moveTo(seq);
    feed.skipTo(seq);
    feed.showLatest();
  }

  /** @param {boolean} wanted */
  function setPlaying(wanted) {
    playing = wanted;
    const stopped = nextSignal();
    showToggle(playing ? "pause" : "play");
    if (playing) advance(stopped);
  }

  function playOrPause() {
    if (!playing && position >= total) seek(1);
    setPlaying(!playing);
  }

  // While the thumb is held, only the counter moves; the events are fetched where it is let go.
  scrubber.addEventListener("input", () => {
    nextSignal();
    moveTo(scrubber.valueAsNumber);
  });
  scrubber.addEventListener("change", () => {
    seek(scrubber.valueAsNumber);
    setPlaying(playing);
  });
  seek(1);
  setPlaying(true);

  const hint = h("small", t("replay.hint"));
  return {
    element: h(
      "div.conversation",
      feed.element,
      h("div.dock", h("div.card.player.subtle", toggle, scrubber, counter, clock, speed), hint),
    ),
  };
}
