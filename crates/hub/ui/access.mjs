// Paired devices and tokens, and revoking them.

import { actionButton } from "./actions.mjs";
import { h } from "./dom.mjs";
import { badge, count, empty, section, table, time } from "./parts.mjs";

/** @typedef {import("./session.mjs").Session} Session */
/** @typedef {import("./types.d.ts").Device} Device */
/** @typedef {import("./types.d.ts").Token} Token */

/** @type {Record<string, string>} */
const MEANINGS = { owner: "You", browser: "A signed-in browser", link: "A sign-in link", invite: "An invitation" };

/**
 * @param {Session} session
 * @returns {import("./types.d.ts").View<[{devices: Device[]}, {tokens: Token[]}]>}
 */
export const access = (session) => ({
  worksWithoutATeam: true,
  load: () => Promise.all([session.call("list_devices"), session.call("list_tokens")]),
  render([{ devices }, { tokens }]) {
    const own = tokens.find((it) => it.is_callers);
    const nothing = empty("None of your machines is paired.", "On another one, run `crewline start --hub URL --agent NAME`.");
    const deviceRows = devices.map((it) => deviceRow(session, it, own));
    const tokenRows = tokens.filter((it) => it.scope !== "device").map((it) => tokenRow(session, it, devices));
    return h(
      "div",
      {},
      section("Devices", devices.length > 0 ? table(["Device", "Owner", "State", "Last seen", "Paired", "Action"], deviceRows) : nothing),
      section("Your tokens", table(["For", "Scope", "Made", "Expires", "Action"], tokenRows)),
    );
  },
});

/**
 * @param {Session} session
 * @param {Device} device
 * @param {Token} [own] This browser's token.
 */
function deviceRow(session, { id, name, owner, is_online, seen_at, paired_at, tokens }, own) {
  const [what, signedThisIn] = [`${name} (${id})`, own?.device === id];
  const also = tokens.length > 0 ? `, with the ${count(tokens.length, "token")} made from it${signedThisIn ? ", which signs this browser out" : ""}` : "";
  const revoke = actionButton(session, { label: "Revoke", about: what }, {
    id: `revoke ${id}`,
    operation: "revoke_device",
    input: { device: id },
    confirm: `Revoke ${what}, which is ${owner}'s and was last seen ${time(seen_at).textContent}? It stops working at once${also}.`,
    describe: ({ devices: [ended] }) => `Revoked ${what}${ended.tokens.length > 0 ? `, and ${count(ended.tokens.length, "token")} made from it` : ""}.`,
  });
  const label = h("div", {}, h("strong", {}, name), h("small", {}, h("code", {}, id), signedThisIn && " signed this browser in"));
  return { key: id, cells: [label, owner, is_online ? badge("online", "idle") : badge("away", "gone"), time(seen_at), time(paired_at), revoke] };
}

/**
 * @param {Session} session
 * @param {Token} token
 * @param {Device[]} devices
 */
function tokenRow(session, { id, scope, agent, team, device, is_callers, created_at, expires_at }, devices) {
  const what = is_callers ? "this browser" : agent ? `${agent}'s token ${id}` : `the ${scope} token ${id}`;
  const revoke = actionButton(session, { label: "Revoke", about: what }, {
    id: `revoke ${id}`,
    operation: "revoke_token",
    input: { id },
    confirm: `Revoke ${what}? ${is_callers ? "You are signed out" : "It stops working"} at once.`,
    describe: () => `Revoked ${what}.`,
  });
  const source = devices.find((it) => it.id === device);
  return {
    key: id,
    cells: [
      h("div", {}, h("strong", {}, is_callers ? "This browser" : (agent ?? MEANINGS[scope] ?? scope)), h("small", {}, h("code", {}, id))),
      team ? `${scope}, in ${team}` : scope,
      h("div", {}, time(created_at), source && h("small", {}, `on ${source.name} (${source.id})`)),
      expires_at ? time(expires_at) : "never",
      // A browser may not lock its owner out.
      scope === "owner" ? h("small", {}, "From a shell only") : revoke,
    ],
  };
}
