/** @file The Shares view: what each tenant of a fair rule gets, beside what its weight entitles it to. */

import {badge, element, fill, meter, part} from "./dom.js";
import {policy} from "./feed.js";
import * as format from "./format.js";
import {List} from "./list.js";

/** @typedef {import("./types.js").SharedKey} SharedKey */
/** @typedef {import("./types.js").Tenant} Tenant */

const keys = new List(part("share-list"), 10, (/** @type {SharedKey} */ key) => key.key_id, makeCard);

/**
 * @param {Tenant[]} tenants
 * @param {"granted" | "weight"} field
 */
function sum(tenants, field) {
  return tenants.reduce((total, tenant) => total + tenant[field], 0);
}

/**
 * @param {string} label
 * @param {number} share
 * @param {string} tone
 */
function shareBar(label, share, tone) {
  return [element("span", "hint", label), meter(share, tone), element("b", "", format.roughPercent(share))];
}

/**
 * @param {Tenant} tenant
 * @param {Tenant[]} listed
 * @param {import("./types.js").Rule} rule
 */
function tenantRow(tenant, listed, rule) {
  const unit = rule.algorithm === "concurrency" ? "slot" : "unit";
  const details = [`weight ${format.whole(tenant.weight)}`, `${format.counted(tenant.granted, unit)} granted`,
    tenant.denied > 0 && `${format.counted(tenant.denied, "check")} ${rule.shadow ? "would be denied" : "denied"}`];
  return element("li", "row tenant",
    element("div", "", tenant.tenant ? element("p", "key", tenant.tenant) : element("p", "", `(no ${rule.fair_by})`),
      element("p", "hint", details.filter(Boolean).join(" · "))),
    element("div", "shares", ...shareBar("Got", tenant.granted / (sum(listed, "granted") || 1), "info"),
      ...shareBar("Entitled to", tenant.weight / sum(listed, "weight"), "plain")));
}

/**
 * @param {SharedKey} key
 * @param {import("./types.js").Rule} rule
 */
function footnote({tenants, tenant_count: count, granted}, rule) {
  const rest = (granted - sum(tenants, "granted")) / (granted || 1);
  return [
    count > tenants.length && `Not listed: at least ${format.counted(count - tenants.length, "smaller tenant")}, ` +
      `with ${format.roughPercent(rest)} of all that was granted.`,
    rule.reserve && "A check counts at its estimate until this node settles it.",
    rule.algorithm === "concurrency" && "A slot counts once, however long it is held, so short calls get more.",
  ].filter(Boolean).join(" ");
}

/** @returns {import("./list.js").Row<SharedKey>} */
function makeCard() {
  const [title, tenants, note] = [element("div", "card-title line"), element("ul", "list"), element("p", "more hint")];
  return {
    node: element("li", "card", title, tenants, note),
    update(key) {
      const rule = policy().get(key.rule);
      if (!rule) return;
      fill(title, element("h2", "", key.rule), key.key && element("span", "key", key.key),
        rule.shadow && badge("shadow", "shadow"),
        element("span", "hint", `by ${rule.fair_by}, since ${format.timeOfDay(key.since)}`));
      fill(tenants, ...key.tenants.map(tenant => tenantRow(tenant, key.tenants, rule)));
      fill(note, footnote(key, rule));
      note.hidden = !note.textContent;
    },
  };
}

/** @param {import("./feed.js").Reading} reading */
export function drawShares({shares, rules}) {
  part("share-hint").hidden = !shares;
  const listed = shares ? shares.keys : [];
  keys.show(listed.filter(key => rules.has(key.rule)), shares ? "No tenant has asked this node lately." :
    "No rule shares its limit among tenants. Give a token_bucket or concurrency rule a fair_by, like fair_by: tenant.");
  const unlisted = shares ? shares.key_count - listed.length : 0;
  fill(part("share-note"), unlisted > 0 && `Not listed: ${format.counted(unlisted, "less busy key")}.`);
}
