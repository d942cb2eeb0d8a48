// Calls to the server, which is found from this file's own address, under any root path.
const ROOT = new URL("../../", import.meta.url);
const TIMEOUT_MS = 12_000; // a little longer than the server waits for its database

export const urlOf = (path) => new URL(path, ROOT);

/** `status` is 0 when no reply came. `body` is the error's JSON, if it had any. */
export class ApiError extends Error {
  constructor(status, message, body = null) {
    super(message);
    Object.assign(this, { name: "ApiError", status, body });
  }

  /** Whether the same request may succeed later. */
  get transient() {
    return [0, 408, 429].includes(this.status) || this.status >= 500;
  }
}

/**
 * Gives the reply's JSON. It throws an ApiError, or the reason of `signal` once that is aborted.
 * With a `body`, the method is POST unless it is named.
 */
export async function call(path, options = {}) {
  const { query, body, token, signal, keepalive, timeout = TIMEOUT_MS } = options;
  const url = urlOf(path);
  url.search = new URLSearchParams(query);
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(new Error("The server did not reply.")), timeout);
  let reply;
  let json;
  try {
    reply = await fetch(url, {
      method: options.method ?? (body ? "POST" : "GET"),
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      body: body && JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, late.signal]) : late.signal,
      keepalive,
    });
    // A proxy's error page is not JSON, and its status says enough.
    json = await (reply.ok ? reply.json() : reply.json().catch(() => null));
  } catch (error) {
    signal?.throwIfAborted();
    throw new ApiError(0, error.message);
  } finally {
    clearTimeout(timer);
  }
  signal?.throwIfAborted();
  if (!reply.ok) throw new ApiError(reply.status, json?.detail ?? `HTTP ${reply.status}`, json);
  return json;
}
