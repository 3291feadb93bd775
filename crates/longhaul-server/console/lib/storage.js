/**
 * Storage can be full or forbidden; the console then works without a memory.
 * @template T
 * @param {() => T} use
 */
function tolerantly(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}

/** @param {() => string} prefix */
function area(prefix) {
  return {
    /**
     * @template T
     * @param {string} key
     * @param {T} fallback
     * @returns {T}
     */
    get: (key, fallback) => tolerantly(() => JSON.parse(localStorage.getItem(prefix() + key) ?? "null")) ?? fallback,
    /** @param {string} key @param {unknown} value `null` and `""` remove the key. */
    set(key, value) {
      if (value == null || value === "") tolerantly(() => localStorage.removeItem(prefix() + key));
      else tolerantly(() => localStorage.setItem(prefix() + key, JSON.stringify(value)));
    },
    clear() {
      const keys = tolerantly(() => Object.keys(localStorage)) ?? [];
      for (const key of keys) if (key.startsWith(prefix())) localStorage.removeItem(key);
    },
  };
}

let owner = "";

/** The theme and the language, which outlast a login. */
export const device = area(() => "longhaul:device:");

/** Drafts, tabs and scroll positions of whoever is logged in. */
export const personal = area(() => `longhaul:user:${owner}:`);

/** @param {User} user */
export function keepFor(user) {
  owner = String(user.id);
}
