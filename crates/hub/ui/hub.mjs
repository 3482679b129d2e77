// Calling the hub's operations, and signing in to it.

/** The hub's root. It has a path when a proxy serves several hubs. */
const ROOT = new URL("..", import.meta.url);
/** The storage key for the half of the credential that is not in the cookie. */
const KEY_NAME = `crewline-key ${ROOT.pathname}ui/`;
const TIMEOUT_MS = 15_000;
/** The operations that run Git or a client, and their longer timeout. */
const [SLOW, SLOW_TIMEOUT_MS] = [/\/(view_|land_ready)/, 75_000];

export class Refusal extends Error {
  /** @param {{error: string, message: string, hint?: string}} said */
  constructor({ error, message, hint }) {
    super(message);
    this.code = error;
    this.hint = hint ?? "";
  }

  /** @param {unknown} error */
  static of(error) {
    return error instanceof Refusal ? error : new Refusal({ error: "internal", message: String(error) });
  }

  /** Whether the error is transient. The call may also have succeeded, with its response lost. */
  get isTransient() {
    return /unreachable|^daemon_|^rate_limited/.test(this.code);
  }
}

/**
 * @param {string} key
 * @param {string} path
 * @param {Record<string, unknown>} input
 * @param {AbortSignal[]} signals
 */
export async function post(key, path, input, ...signals) {
  const timeout = AbortSignal.timeout((SLOW.test(path) ? SLOW_TIMEOUT_MS : TIMEOUT_MS) + 1000 * Number(input.wait_s ?? 0));
  let response, output;
  try {
    response = await fetch(new URL(path, ROOT), {
      method: "POST",
      headers: { "content-type": "application/json", "crewline-key": key },
      body: JSON.stringify(input),
      signal: AbortSignal.any([timeout, ...signals]),
    });
    output = await response.json();
  } catch {
    throw new Refusal({ error: "hub_unreachable", message: "the hub cannot be reached", hint: "Try again." });
  }
  if (!response.ok) throw new Refusal(output);
  return output;
}

export const storedKey = () => localStorage.getItem(KEY_NAME);

/** @param {string} key */
export function forgetKey(key) {
  if (storedKey() === key) localStorage.removeItem(KEY_NAME);
}

/** @param {string} link */
export async function signIn(link) {
  const [earlier, { key }] = [storedKey(), await post("", "sign-in", { link })];
  localStorage.setItem(KEY_NAME, key);
  // Revoke this browser's earlier sign-in, which would otherwise stay valid but unused.
  if (earlier) await post(earlier, "sign-out", {}).catch(() => {});
}

/**
 * Signs out. The key is deleted first, so that this works even if the hub is unreachable.
 *
 * @param {string} key
 */
export function signOut(key) {
  forgetKey(key);
  return post(key, "sign-out", {});
}
