/** @file Calls to the admin API, and the token that they carry. */

const TOKEN_ITEM = "ration-admin-token";
const PATIENCE_MS = 8000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no answer came
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN_ITEM) !== null;
}

/** @param {string} token */
export function keepToken(token) {
  // A header is bytes, so a token that is not ASCII goes as its UTF-8.
  sessionStorage.setItem(TOKEN_ITEM, String.fromCharCode(...new TextEncoder().encode(token)));
}

export function forgetToken() {
  sessionStorage.removeItem(TOKEN_ITEM);
}

/**
 * The path is relative, so that a proxy may serve the dashboard under a prefix.
 * @param {string} method
 * @param {string} path
 * @param {object} [content] A Blob goes as CSV, and anything else as JSON
 * @returns {Promise<any>} The answer's JSON; fails with an ApiError.
 */
export async function call(method, path, content) {
  const [body, type] = content instanceof Blob ? [content, "text/csv"] : [JSON.stringify(content), "application/json"];
  const headers = new Headers(content ? {"Content-Type": type} : {});
  const token = sessionStorage.getItem(TOKEN_ITEM);
  if (token !== null) headers.set("Ration-Token", token);
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), PATIENCE_MS);
  const options = {method, headers, body, signal: abort.signal};
  try {
    const response = await fetch(`v1/${path}`, {...options, cache: "no-store"});
    if (response.ok) return await response.json();
    const problem = await response.json().catch(() => ({}));
    throw new ApiError(response.status, problem.detail || `The answer was HTTP ${response.status}.`);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, "The server did not answer.");
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Each page of a listing, in turn.
 * @param {string} path
 * @param {Record<string, string>} parameters
 */
export async function* pages(path, parameters) {
  for (let cursor = ""; cursor !== null;) {
    const page = await call("GET", `${path}?${new URLSearchParams({...parameters, cursor})}`);
    yield page;
    cursor = page.next;
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
