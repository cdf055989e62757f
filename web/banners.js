/** @file What is wrong, above every view. Their text holds still, as each change is read aloud. */

import {banner, element, fill, part} from "./dom.js";
import {feed, needsToken} from "./feed.js";
import * as format from "./format.js";

/** @typedef {import("./types.js").Status} Status */

function connectionBanner() {
  const {failure, reading} = feed;
  if (!failure || needsToken()) return null;
  const refused = failure.status >= 400 && failure.status < 500;
  return banner("bad", refused ? "The server refuses this page" : "Cannot reach the server",
    element("p", "", failure.message),
    element("p", "", reading && `What you see is from ${format.moment(reading.status.time)}. `,
      !feed.paused && "This page keeps trying."));
}

/** @param {Status} status */
function reloadBanner({reload}) {
  if (reload.ok) return null;
  const mistakes = element("ul", "mistakes", ...reload.mistakes.map(line => element("li", "", line)));
  mistakes.tabIndex = 0; // It may scroll.
  return banner("bad", "The reload failed, so the previous policy is still in force",
    element("p", "", `Tried at ${format.moment(reload.time || 0)}. Correct the file and save it.`),
    mistakes);
}

/** @param {Status} status */
function storeBanner({stores}) {
  const down = stores.filter(store => !store.up).map(store => store.name);
  return down.length > 0 && banner("warn", `Store down: ${down.join(", ")}`,
    element("p", "", "Rules that need it follow their on_store_error until it is back."));
}

/** @param {Status} status */
function proxyBanner({warnings}) {
  return warnings.length > 0 && banner("warn", "A proxy leaves out a header",
    ...warnings.map(line => element("p", "", `In the last ten minutes, ${line}.`)));
}

/** @param {Status} status */
function shadowBanner({shadow}) {
  return shadow && banner("shadow", "Shadow mode",
    element("p", "", "The server runs with --shadow: it counts and reports, and denies nothing."));
}

export function drawBanners() {
  const status = feed.reading && !needsToken() ? feed.reading.status : null;
  fill(part("connection-banner"), connectionBanner());
  fill(part("reload-banner"), status && reloadBanner(status));
  fill(part("store-banner"), status && storeBanner(status));
  fill(part("proxy-banner"), status && proxyBanner(status));
  fill(part("shadow-banner"), status && shadowBanner(status));
}
