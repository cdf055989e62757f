/** @file The Usage view: who is nearest the limit of a rule with a history, and its CSV. */

import {messageOf, pages} from "./api.js";
import {showCustomer} from "./customers.js";
import {badge, button, element, fill, find, part} from "./dom.js";
import * as format from "./format.js";
import {shareOf, useMeter} from "./periods.js";
import {toast} from "./toast.js";

/** @typedef {import("./types.js").Period} Period */

const MOST_SHOWN = 50;

const choice = find("usage-rule", HTMLSelectElement);
const day = find("usage-day", HTMLInputElement);

/** @type {?string} The rules that were on offer at the last loading; null to load again */
let offered = null;
let latestLoading = 0;

/** @param {Period} period */
function listItem(period) {
  const parts = Object.entries(period.attributes);
  const key = format.key(parts.map(([name, value]) => `${name}=${value}`).join(" "));
  return element("li", "row", element("div", "",
    element("div", "line", element("span", "key", key), badge(`${Math.floor(100 * shareOf(period))}%`)),
    useMeter(period),
    element("p", "hint", `${format.useOf(period.used, period.limit)} · until ${format.moment(period.end)}`)),
  parts.length === 1 && !("id" in period) && button("Open", key, () => showCustomer(...parts[0]), "tinted"));
}

async function load() {
  const loading = ++latestLoading;
  /** @type {Period[]} */
  let nearest = [];
  fill(part("usage-note"), "Loading");
  try {
    for await (const page of pages("usage", {rule: choice.value, at: day.value, nearest: `${MOST_SHOWN}`})) {
      if (loading !== latestLoading) return;
      nearest = [...nearest, ...page.usage].sort((a, b) => shareOf(b) - shareOf(a)).slice(0, MOST_SHOWN);
      part("usage-list").replaceChildren(...nearest.map(listItem));
    }
    const rest = nearest.length < MOST_SHOWN ? "Keys with no limit are only in the CSV." : "The CSV has the others.";
    fill(part("usage-note"), nearest.length ? rest : "No key with a limit has used anything then.");
  } catch (error) {
    if (loading !== latestLoading) return;
    part("usage-list").replaceChildren();
    fill(part("usage-note"), messageOf(error));
  }
}

async function download() {
  const trigger = find("download-usage", HTMLButtonElement);
  const link = element("a");
  link.download = `${choice.value}-${day.value || "now"}.csv`;
  // Without a byte order mark, a spreadsheet may not take it for UTF-8.
  const parts = ["\ufeff"];
  trigger.disabled = true;
  try {
    for await (const page of pages("usage", {rule: choice.value, at: day.value, format: "csv"})) parts.push(page.csv);
    link.href = URL.createObjectURL(new Blob(parts, {type: "text/csv"}));
    link.click();
    URL.revokeObjectURL(link.href);
  } catch (error) {
    toast("bad", messageOf(error));
  }
  trigger.disabled = false;
  trigger.focus();
}

/** @param {import("./feed.js").Reading} reading */
export function drawUsage({rules}) {
  const names = [...rules.values()].filter(rule => rule.history).map(rule => rule.name);
  if (offered === names.join()) return;
  offered = names.join();
  choice.replaceChildren(...names.map(name => new Option(name, name, false, name === choice.value)));
  part("usage-tools").hidden = names.length === 0;
  if (names.length) {
    load();
    return;
  }
  part("usage-list").replaceChildren();
  fill(part("usage-note"), "No rule keeps its usage. Give a fixed_window rule a history, like history: 13.");
}

export function startUsage() {
  window.addEventListener("hashchange", () => { offered = null; });
  for (const field of [choice, day]) field.addEventListener("change", load);
  part("refresh-usage").addEventListener("click", load);
  part("download-usage").addEventListener("click", download);
}
