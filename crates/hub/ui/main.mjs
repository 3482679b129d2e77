// Starts and ends sessions as the browser signs in and out, and keeps the page up to date.
//
// The page refreshes every second, and also as soon as a wait on the team's history sees new mail.

import { access } from "./access.mjs";
import { closeDialog } from "./actions.mjs";
import { agent } from "./agent.mjs";
import { h, preserveFocus, morph } from "./dom.mjs";
import { deleteDrafts } from "./drafts.mjs";
import { signedIn, signedOut } from "./frame.mjs";
import { Refusal, forgetKey, signIn, signOut, storedKey } from "./hub.mjs";
import { mergeQueue } from "./merge-queue.mjs";
import { pairing } from "./pairing.mjs";
import { sentence } from "./parts.mjs";
import { trackLayoutShift } from "./pointer.mjs";
import { Session, pause } from "./session.mjs";
import { team } from "./team.mjs";
import { threads } from "./threads.mjs";
import { usage } from "./usage.mjs";
import { work } from "./work.mjs";

/** @type {Record<string, (session: Session) => import("./types.d.ts").View<any>>} */
const VIEWS = { home: team, agent, threads, work, queue: mergeQueue, usage, access, pair: pairing };
const [REFRESH_MS, HIDDEN_REFRESH_MS] = [1000, 5000];
const NOT_SIGNED_IN = "You are not signed in.";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {Session | null} */
let session = null;
let whySignedOut = NOT_SIGNED_IN;
let isSigningIn = false;

/** @returns {import("./types.d.ts").Place} */
function currentPlace() {
  const given = new URLSearchParams(location.hash.slice(1));
  const get = (/** @type {string} */ name) => given.get(name) ?? "";
  const view = Object.hasOwn(VIEWS, get("view")) ? get("view") : "home";
  return { view, team: get("team"), thread: get("thread"), at: get("at"), offset: get("offset"), search: get("search"), agent: get("agent"), tab: get("tab"), code: get("code") };
}

function draw() {
  const { count = 0, is_count_partial: isPartial = false } = session?.overview ?? {};
  document.title = count > 0 ? `(${count}${isPartial ? "+" : ""}) Crewline` : "Crewline";
  const content = session ? signedIn(session, leave) : !isSigningIn && signedOut(whySignedOut);
  trackLayoutShift(() => preserveFocus(() => morph(root, h("div", {}, content))));
  session?.shown().view.afterDraw?.();
}

/** Starts or ends the session to match the stored key, which another tab can also change. */
function syncSession() {
  const key = isSigningIn ? null : storedKey();
  if (!key && !isSigningIn) deleteDrafts();
  if (key === (session?.key ?? null)) return;
  session?.end();
  closeDialog();
  root.replaceChildren();
  const onUnauthorized = () => (forgetKey(key ?? ""), syncSession());
  session = key ? new Session(key, currentPlace(), { makeView: (it) => VIEWS[it.place.view](it), draw, onUnauthorized }) : null;
  draw();
  void session?.refresh();
}

async function leave() {
  const told = signOut(session?.key ?? "");
  whySignedOut = NOT_SIGNED_IN;
  history.replaceState(null, "", location.pathname);
  syncSession();
  await told.catch(() => {
    whySignedOut = "This browser is signed out, but the hub could not be told. `crewline token --list` shows its unusable token until you revoke that or it expires.";
    draw();
  });
}

async function arrive() {
  const given = new URLSearchParams(location.hash.slice(1));
  const link = given.get("link");
  let failure = "";
  if (link) {
    given.delete("link");
    history.replaceState(null, "", `#${given}`);
    // Clear the previous owner's data from the page before signing in the next.
    isSigningIn = true;
    syncSession();
    failure = await signIn(link).then(() => "", (error) => sentence(Refusal.of(error).message));
    whySignedOut = failure || NOT_SIGNED_IN;
    isSigningIn = false;
  }
  syncSession();
  if (session) {
    session.place = currentPlace();
    session.notice = failure ? { text: `${failure} This browser is still signed in as before.`, tone: "error" } : null;
  }
  draw();
  await session?.refresh();
}

addEventListener("hashchange", arrive);
for (const event of ["storage", "pageshow"]) addEventListener(event, syncSession);
document.addEventListener("visibilitychange", () => session?.refresh());
await arrive();
for (;;) {
  await pause(document.hidden ? HIDDEN_REFRESH_MS : REFRESH_MS);
  await /** @type {Session | null} */ (session)?.refresh();
}
