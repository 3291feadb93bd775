/**
 * A value that can be watched.
 * @template T
 * @param {T} value
 * @returns {Store<T>}
 */
export function store(value) {
  /** @type {Set<(value: T) => void>} */
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of [...listeners]) if (listeners.has(listener)) listener(value);
    },
    watch(listener, signal) {
      if (signal?.aborted) return;
      listeners.add(listener);
      signal?.addEventListener("abort", () => listeners.delete(listener));
      listener(value);
    },
  };
}

/**
 * Gives a function that makes a signal and aborts the one it made before. All end with `parent`.
 * @param {AbortSignal} [parent]
 */
export function successiveSignals(parent) {
  let current = new AbortController();
  parent?.addEventListener("abort", () => current.abort());
  return () => {
    current.abort();
    current = new AbortController();
    if (parent?.aborted) current.abort();
    return current.signal;
  };
}
