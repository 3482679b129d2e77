// Calling the hub's operations, and signing in to it.

/** The half of the credential that is no cookie. The path tells apart hubs behind one proxy. */
const KEY = `crewline-key ${location.pathname}`;
const PATIENCE_MS = 15_000;

export class Refusal extends Error {
  /** @param {{error: string, message: string, hint?: string}} said */
  constructor({ error, message, hint }) {
    super(message);
    this.code = error;
    this.hint = hint ?? "";
  }

  /** Whether the same call may work in a moment. */
  get isOutage() {
    return /unreachable|^daemon_|^rate_limited/.test(this.code);
  }
}

/**
 * @param {string} path
 * @param {Record<string, unknown>} input
 * @param {AbortSignal} [signal]
 */
async function post(path, input, signal) {
  const late = AbortSignal.timeout(PATIENCE_MS + 1000 * Number(input.wait_s ?? 0));
  let response, output;
  try {
    response = await fetch(`../${path}`, {
      method: "POST",
      headers: { "content-type": "application/json", "crewline-key": localStorage.getItem(KEY) ?? "" },
      body: JSON.stringify(input),
      signal: signal ? AbortSignal.any([signal, late]) : late,
    });
    output = await response.json();
  } catch {
    throw new Refusal({ error: "hub_unreachable", message: "the hub cannot be reached", hint: "Try again." });
  }
  if (!response.ok) throw new Refusal(output);
  return output;
}

/**
 * @param {string} operation
 * @param {Record<string, unknown>} input
 * @param {AbortSignal} [signal]
 */
export const call = (operation, input, signal) => post(`api/v1/${operation}`, input, signal);

/** @param {string} link */
export async function signIn(link) {
  const { key } = await post("sign-in", { link });
  // An earlier sign-in of this browser would otherwise stay in force, unused.
  if (localStorage.getItem(KEY)) await signOut().catch(() => {});
  localStorage.setItem(KEY, key);
}

export async function signOut() {
  await post("sign-out", {});
  localStorage.removeItem(KEY);
}
