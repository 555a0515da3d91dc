// The way to the server. The token lives in this origin's storage: a cookie would also go to other ports.

const address = new URL(location.href);
const offered = address.searchParams.get("token");
const token = offered ?? localStorage.getItem("token");
address.searchParams.delete("token");
history.replaceState(null, "", address);

/** The workspace that the page looks at, if it is not the server's own. */
const workspace = address.searchParams.get("workspace");

const RECONNECT_MS = 1000;
const POLL_MS = 2000;

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** The server answered, and said no. */
export class Refusal extends Error {}

/** @param {string} path @param {Query} query @param {RequestInit} options */
async function request(path, query, options) {
  const url = new URL(`/api/${path}`, location.origin);
  for (const [name, value] of Object.entries({ ...query, workspace })) {
    if (value != null && value !== "") url.searchParams.set(name, String(value));
  }
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(url, { ...options, headers }).catch((error) => {
    if (options.signal?.aborted) throw error;
    document.body.classList.add("offline");
    throw new Error("WorkDSH does not answer. Start `workdsh web` again and open its new address.");
  });
  document.body.classList.toggle("offline", response.status === 401);
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

/** @param {string} path @param {Query} [query] @param {AbortSignal} [signal] @returns {Promise<any>} */
export const get = async (path, query = {}, signal) =>
  (await request(path, query, { signal })).json();

/** @param {string} path @param {object} body @returns {Promise<any>} */
export const post = async (path, body) =>
  (await request(path, {}, { method: "POST", body: JSON.stringify(body) })).json();

/** The token is kept only once it has worked, so a stale link cannot lock the other tabs out. */
export async function connect() {
  /** @type {import("./types.js").Overview} */
  const overview = await get("overview");
  if (offered) localStorage.setItem("token", offered);
  return overview;
}

/**
 * Runs `work` again and again until `signal` ends it, and never while the tab is hidden.
 * @param {(signal: AbortSignal) => Promise<unknown>} work
 * @param {(error: unknown) => void} failed
 * @param {AbortSignal} signal
 */
export async function repeat(work, failed, signal, pause = POLL_MS) {
  while (!signal.aborted) {
    const round = new AbortController();
    const live = AbortSignal.any([signal, round.signal]);
    document.addEventListener("visibilitychange", () => round.abort(), { signal: live });
    if (!document.hidden) {
      await work(live).catch((error) => live.aborted || failed(error));
      setTimeout(() => round.abort(), pause);
    }
    if (!live.aborted) await new Promise((resolve) => live.addEventListener("abort", resolve));
  }
}

/**
 * Hands over each frame of a session, and picks up where it left off after a break.
 * @param {string} session
 * @param {(frame: import("./types.js").Frame) => void} show
 * @param {(error: unknown) => void} failed
 * @param {AbortSignal} signal
 */
export function watch(session, show, failed, signal) {
  let after = 0;
  /** @param {AbortSignal} live */
  async function follow(live) {
    const { body } = await request("watch", { session, after }, { signal: live });
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    let rest = "";
    for (let chunk; (chunk = (await reader?.read())?.value);) {
      const lines = chunk.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const frame of lines.map((line) => JSON.parse(line))) {
        after = frame.records.at(-1)?.seq ?? after;
        show(frame);
      }
    }
  }
  return repeat(follow, failed, signal, RECONNECT_MS);
}
