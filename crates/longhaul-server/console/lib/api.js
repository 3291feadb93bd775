import { t } from "./i18n.js";
import { store } from "./store.js";

/** Whether the latest request reached the server. */
export const online = store(true);

/** Whether the server has stopped taking the login. */
export const loginEnded = store(false);

/** @returns {Promise<void>} */
function nextLogin() {
  const over = new AbortController();
  return new Promise((resolve) =>
    loginEnded.watch((ended) => {
      if (ended) return;
      over.abort();
      resolve();
    }, over.signal),
  );
}

export class ApiError extends Error {
  /** @param {number} status 0 if the server was not reached. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** @param {string} path @param {Query} [query] Empty values are left out. */
export function withQuery(path, query = {}) {
  const pairs = Object.entries(query).filter(([, value]) => value != null && value !== "" && value !== false);
  const text = pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
  return text ? `${path}?${text}` : path;
}

/**
 * A template tag that escapes each value as one part of a path.
 * @param {TemplateStringsArray} parts
 * @param {...(string | number)} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map((value) => encodeURIComponent(value)));

/** @param {string} route @param {Query} [query] */
export const apiUrl = (route, query) => withQuery(`/api${route}`, query);

/** A read that takes this long is on a dead connection, and would hold up the polling behind it. */
const READ_TIMEOUT_MS = 30_000;

/**
 * @template T
 * @param {string} method
 * @param {string} route
 * @param {object} [body]
 * @param {Query} [query]
 * @param {Values} [headers]
 * @returns {Promise<T>}
 */
async function request(method, route, body, query, headers) {
  const raw = body instanceof Blob;
  const response = await fetch(apiUrl(route, query), {
    method,
    headers: body && { "Content-Type": raw ? "application/octet-stream" : "application/json", ...headers },
    body: raw ? body : JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(READ_TIMEOUT_MS) : null,
  }).catch(() => null);
  const reply = await response?.json().catch(() => undefined);
  // A proxy in front of a stopped server answers, but not in the server's words.
  if (!response || (reply === undefined && (response.ok || response.status >= 500))) {
    online.set(false);
    throw new ApiError(0, t("error.unreachable"));
  }
  online.set(true);
  if (response.ok) return reply;
  if (response.status === 401 && route !== "/login") {
    loginEnded.set(true);
    // A read can wait, but a change may no longer be wanted by then.
    if (method !== "GET") throw new ApiError(401, t("error.loginEnded"));
    await nextLogin();
    return request(method, route, body, query, headers);
  }
  const fallback = t("error.status", { status: response.status });
  throw new ApiError(response.status, reply?.error?.message ?? fallback);
}

/**
 * @template T
 * @param {string} route
 * @param {Query} [query]
 * @returns {Promise<T>}
 */
export const get = (route, query) => request("GET", route, undefined, query);
/**
 * @template T
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<T>}
 */
export const post = (route, body = {}) => request("POST", route, body);
/**
 * @template T
 * @param {string} route
 * @param {object} body
 * @param {Query} [query]
 * @returns {Promise<T>}
 */
export const put = (route, body, query) => request("PUT", route, body, query);
/** @param {string} route @param {object} body */
export const patch = (route, body) => request("PATCH", route, body);
/** @param {string} route @param {Query} [query] */
export const remove = (route, query) => request("DELETE", route, undefined, query);

/**
 * Saves `body` under a name. Something that `isNew` never replaces what has that name.
 * @param {string} collection
 * @param {string} name
 * @param {object} body
 * @param {boolean} isNew
 */
export async function saveNamed(collection, name, body, isNew) {
  try {
    await put(collection + path`/${name}`, body, { create: isNew });
  } catch (error) {
    throw hasStatus(error, 409) ? new Error(t("common.taken", { name })) : error;
  }
}

/**
 * The latest request of `postOnce`, until the server has said what came of it.
 * @type {{content: string, key: string} | undefined}
 */
let unsettled;

/** `crypto.randomUUID` is there only on HTTPS and on localhost. */
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Posts with an `Idempotency-Key`. If the answer is lost and the user sends the same again, it has the same key.
 * @template T
 * @param {string} route
 * @param {object} body
 * @param {object} [incidental] More fields, which may differ in a repeat.
 * @returns {Promise<T>}
 */
export async function postOnce(route, body, incidental) {
  const content = JSON.stringify([route, body]);
  if (unsettled?.content !== content) unsettled = { content, key: randomKey() };
  try {
    /** @type {T} */
    const reply = await request("POST", route, { ...body, ...incidental }, {}, { "Idempotency-Key": unsettled.key });
    unsettled = undefined;
    return reply;
  } catch (error) {
    const isRefused = error instanceof ApiError && error.status >= 400 && error.status < 500;
    if (isRefused) unsettled = undefined;
    throw error;
  }
}

/**
 * Every page of a list.
 * @template T
 * @param {string} route
 * @param {Query} [query]
 * @returns {Promise<T[]>}
 */
export async function getAll(route, query) {
  const items = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    /** @type {Page<T>} */
    const page = await get(route, { ...query, limit: 500, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

const MAX_UPLOAD_BYTES = 64 * 1024 * 1024;

/**
 * Gives the path that the file got.
 * @param {string} workspace
 * @param {string} folder
 * @param {File} file
 */
export async function upload(workspace, folder, file) {
  // The server would close the connection in mid-upload, which looks like an outage.
  if (file.size > MAX_UPLOAD_BYTES) throw new Error(t("error.tooLarge", { name: file.name }));
  /** @type {{path: string}} */
  const saved = await put("/files/content", file, { workspace, path: folder ? `${folder}/${file.name}` : file.name });
  return saved.path;
}
