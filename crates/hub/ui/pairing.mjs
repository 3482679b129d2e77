// Approving a device that shows a code. The hub's `/device` page leads here when the browser is signed in.

import { actionButton } from "./actions.mjs";
import { h } from "./dom.mjs";
import { Refusal } from "./hub.mjs";
import { empty, withCode } from "./parts.mjs";

/** @typedef {import("./types.d.ts").Device} Device */
/** @typedef {import("./types.d.ts").PairingRequest} PairingRequest */

/**
 * @param {import("./session.mjs").Session} session
 * @returns {import("./types.d.ts").View<{code: string, request: PairingRequest | null, devices: Device[]}>}
 */
export function pairing(session) {
  const { verdicts } = session;

  /**
   * @param {PairingRequest} request
   * @param {Device[]} devices
   */
  function question({ code, name, address, hub_key, is_abandoned }, devices) {
    const choice = (/** @type {string} */ label, /** @type {boolean} */ deny) =>
      actionButton(session, { label, about: name, kind: deny ? "" : "primary" }, {
        id: `pair ${code}`,
        operation: "approve_device",
        input: { team: null, code, deny },
        describe(verdict) {
          verdicts.set(code, { ...verdict, earlier: devices.map((it) => it.id) });
          return `${verdict.approved ? "Approved" : "Denied"} ${name}.`;
        },
      });
    const facts = Object.entries({ Code: code, From: address, "Hub key": hub_key });
    return [
      h("h2", {}, `Pair ${name}?`),
      h("p", {}, withCode("It will act as you: read your teams' mail, write to them, and run your agents. Approve it only if you have just run `crewline start` yourself, and it shows this code.")),
      facts.map(([label, value]) => h("p", {}, `${label}: `, h("code", {}, value))),
      is_abandoned && h("p", { class: "banner" }, withCode("That device has stopped waiting, so approving it will not pair it. Run `crewline start` there again.")),
      h("div", { class: "row", "data-key": "choices" }, choice("Approve", false), choice("Deny", true)),
    ].flat();
  }

  return {
    worksWithoutATeam: true,
    async load() {
      const { code } = session.place;
      const orNull = (/** @type {unknown} */ error) => (Refusal.of(error).code === "unknown_code" ? null : Promise.reject(error));
      const [request, { devices }] = await Promise.all([session.call("get_pairing", { code }).catch(orNull), session.call("list_devices")]);
      return { code: request?.code ?? code.toUpperCase().replace(/^(\w{4})\W*/, "$1-"), request, devices };
    },
    render({ code, request, devices }) {
      const card = (/** @type {import("./dom.mjs").Child} */ content) => h("div", { class: "card narrow", "data-key": "pairing" }, content);
      const verdict = verdicts.get(code);
      if (request) return card(question(request, devices));
      if (!verdict) return card(empty("No device is waiting with that code.", "It has expired, or has been decided. Run `crewline start` on the device for a new one."));
      const { name, owner, approved, earlier } = verdict;
      const isPaired = devices.some((it) => it.name === name && it.owner === owner && !earlier.includes(it.id));
      if (!approved) return card(h("p", {}, `${name} has been turned away.`));
      return card(h("p", {}, isPaired ? `${name} is now a device of yours.` : withCode(`${name} is approved, and has yet to finish pairing. If its \`crewline start\` has stopped, run that again.`)));
    },
  };
}
