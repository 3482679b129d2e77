// Keeps drafts across a reload, in the tab's own storage. They are deleted when their sign-in ends.

/** @typedef {import("./sending.mjs").Recipient} Recipient */

/**
 * Text that the hub has yet to confirm.
 *
 * @typedef {object} Outgoing
 * @property {Recipient} to
 * @property {string} body
 * @property {string} how The value of the button that sent it.
 * @property {string} key The retry key, by which the hub recognises a repeat.
 * @property {string} attempt The id of the action that is sending it.
 * @property {boolean} isLost The hub's answer never came.
 */

/**
 * @typedef {object} Draft
 * @property {string} text
 * @property {Recipient} [begunFor]
 * @property {string} [chosen] The label of the recipient that was picked from the menu.
 * @property {Outgoing} [outgoing]
 */

const NAME = `crewline-drafts ${location.pathname}`;

/**
 * Tells sign-ins apart, without storing a key that outlives its sign-in.
 *
 * @param {string} key
 */
const markOf = (key) => key.slice(-8);

export const deleteDrafts = () => sessionStorage.removeItem(NAME);

/**
 * Returns the drafts that were typed under this sign-in, and deletes any others.
 *
 * @param {string} key
 * @returns {Map<string, Draft>}
 */
export function restoreDrafts(key) {
  /** @type {{mark: string, drafts: [string, Draft][]} | null} */
  const stored = JSON.parse(sessionStorage.getItem(NAME) ?? "null");
  if (stored?.mark !== markOf(key)) {
    deleteDrafts();
    return new Map();
  }
  // The page that sent it is gone, and so is the hub's answer.
  for (const [, { outgoing }] of stored.drafts) if (outgoing) outgoing.isLost = true;
  return new Map(stored.drafts);
}

/**
 * @param {string} key
 * @param {Map<string, Draft>} drafts
 * @returns {boolean} False if they do not fit in the browser's storage.
 */
export function storeDrafts(key, drafts) {
  const used = [...drafts].filter(([, draft]) => draft.text || draft.outgoing);
  // Remove the old copy first, so that a failure cannot bring back text that has since been sent.
  deleteDrafts();
  try {
    if (used.length > 0) sessionStorage.setItem(NAME, JSON.stringify({ mark: markOf(key), drafts: used }));
    return true;
  } catch {
    return false;
  }
}
