// The owner's devices and tokens, and revoking them.

import { h } from "./dom.mjs";
import { badge, button, confirmed, empty, section, table, time } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Device} Device */
/** @typedef {import("./types.d.ts").Token} Token */

/** @type {Record<string, string>} */
const MEANINGS = { owner: "You", browser: "A signed-in browser", link: "A sign-in link", invite: "An invitation" };

/**
 * @param {import("./types.d.ts").App} app
 * @returns {import("./types.d.ts").View}
 */
export function access(app) {
  /** @type {[{devices: Device[]}, {tokens: Token[]}]} */
  let loaded = [{ devices: [] }, { tokens: [] }];

  /**
   * @param {string} what
   * @param {string} operation
   * @param {object} input
   */
  const revoke = (what, operation, input) =>
    button("Revoke", what, async () => {
      const also = operation === "revoke_device" ? ", and so does every token that was made from it" : "";
      if (await confirmed(`Revoke ${what}? It stops working at once${also}.`, "Revoke")) await app.act(operation, input, `Revoked ${what}.`);
    });

  /** @param {Device} device */
  const deviceRow = ({ id, name, is_online, seen_at, paired_at }) => ({
    key: id,
    cells: [h("strong", {}, name), is_online ? badge("online", "idle") : badge("away", "gone"), time(seen_at), time(paired_at), revoke(name, "revoke_device", { device: id })],
  });

  /** @param {Token} token */
  const tokenRow = ({ id, scope, agent, team, created_at, expires_at }) => ({
    key: id,
    cells: [
      h("div", {}, h("strong", {}, agent ?? MEANINGS[scope] ?? scope), h("small", {}, h("code", {}, id))),
      team ? `${scope}, in ${team}` : scope,
      time(created_at),
      expires_at ? time(expires_at) : "never",
      // A browser may not lock its owner out.
      scope === "owner" ? h("small", {}, "From a shell only") : revoke(agent ? `${agent}'s token ${id}` : `the token ${id}`, "revoke_token", { id }),
    ],
  });

  return {
    async load() {
      loaded = await Promise.all([app.call("list_devices"), app.call("list_tokens")]);
    },
    render() {
      const [{ devices }, { tokens }] = loaded;
      const nothing = empty("No machine is paired.", "On another one, run `crewline start --hub URL --agent NAME`.");
      return h(
        "div",
        {},
        section("Devices", devices.length > 0 ? table(["Device", "State", "Last seen", "Paired", "Action"], devices.map(deviceRow)) : nothing),
        section("Tokens", table(["For", "Scope", "Made", "Expires", "Action"], tokens.filter((it) => it.scope !== "device").map(tokenRow))),
      );
    },
  };
}
