import { ApiError } from "./api.js";

/**
 * For background requests, whose failure the banner or the next attempt deals with.
 * @param {unknown} error
 * @returns {undefined}
 */
export function ignoreApiError(error) {
  if (!(error instanceof ApiError)) throw error;
}

/** @param {number} ms @returns {Promise<void>} */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Runs `work` now and then at intervals, never two at once. It rests while the page is hidden, unless `hiddenEvery` is
 * given. The function that it returns asks for a fresh round, and resolves when that is over.
 * @param {() => Promise<unknown>} work
 * @param {{every: number, hiddenEvery?: number, signal: AbortSignal}} options
 */
export function poll(work, { every, hiddenEvery, signal }) {
  let timer = 0;
  let queued = false;
  let latest = Promise.resolve();

  async function round() {
    queued = false;
    clearTimeout(timer);
    if (signal.aborted) return;
    await work().catch(ignoreApiError).catch(reportError);
    const wait = document.hidden ? hiddenEvery : every;
    if (wait) timer = setTimeout(refresh, wait);
  }

  function refresh() {
    if (!queued) latest = latest.then(round);
    queued = true;
    return latest;
  }

  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  refresh();
  return refresh;
}
