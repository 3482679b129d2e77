// The script of the hub's `/device` page. A browser that is signed in can approve with no token.

import { post, storedKey } from "./hub.mjs";

const [key, code] = [storedKey(), new URLSearchParams(location.search).get("code")];
if (key && code) {
  const request = await post(key, "api/v1/get_pairing", { code }).catch(() => null);
  if (request?.may_approve) location.replace(`ui/#${new URLSearchParams({ view: "pair", code })}`);
}
