import { apiUrl, online } from "../lib/api.js";

const RETRY_MS = 1500;
/** After a longer absence the stream starts at the present, and the feed fetches only what it shows. */
const MOST_TO_CATCH_UP = 300;

/**
 * Follows a run's events after `after`, while the page is visible. It reconnects by itself, because EventSource gives
 * up for good when a proxy answers with an error.
 * @param {RunModel} model
 * @param {number} after
 * @param {{onEvent: (event: RunEvent) => void, onOpen: (after: number) => void}} listeners
 * @param {AbortSignal} signal
 */
export function followEvents(model, after, { onEvent, onOpen }, signal) {
  /** @type {EventSource | undefined} */
  let source;
  let timer = 0;

  function close() {
    clearTimeout(timer);
    source?.close();
  }

  function open() {
    close();
    if (signal.aborted || document.hidden) return;
    const { last_seq } = model.run.get();
    if (last_seq - after > MOST_TO_CATCH_UP) after = last_seq;
    source = new EventSource(apiUrl(`${model.base}/events`, { after, html: true }));
    source.onopen = () => onOpen(after);
    source.onmessage = ({ data }) => {
      /** @type {RunEvent} */
      const event = JSON.parse(data);
      if (event.seq <= after) return;
      after = event.seq ?? after;
      onEvent(event);
    };
    source.onerror = retry;
  }

  function retry() {
    close();
    timer = setTimeout(reopen, RETRY_MS);
  }

  /** An ordinary request first, as only that tells an outage from an ended login or a deleted run. */
  async function reopen() {
    await model.refresh();
    if (online.get()) open();
    else if (!signal.aborted) retry();
  }

  document.addEventListener("visibilitychange", () => (document.hidden ? close() : reopen()), { signal });
  // A connection that died without a word, as when a laptop sleeps, shows only in the polling.
  online.watch((reached) => reached || retry(), signal);
  signal.addEventListener("abort", close);
  open();
}
