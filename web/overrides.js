/** @file The list of overrides. */

import {call, messageOf} from "./api.js";
import {badge, button, element, fill, find, part} from "./dom.js";
import {feed, policy, refresh} from "./feed.js";
import * as format from "./format.js";
import {fits, List} from "./list.js";
import {overrideAnyKey, overrideKey} from "./override-form.js";
import {restoreOverride} from "./override-save.js";
import {toast, toastWithUndo} from "./toast.js";
import {focusView} from "./views.js";

/** @typedef {import("./types.js").Override} Override */

const filter = find("override-filter", HTMLInputElement);
const list = new List(part("override-list"), 25, override => override.id, makeRow);

/**
 * @param {Override} override
 * @param {number} now
 */
function describe(override, now) {
  const details = [override.rule, override.burst && `burst ${format.whole(override.burst)}`,
    `set ${format.ago(override.created, now)}`, override.expires > now ?
      `ends in ${format.span(override.expires - now)}, at ${format.moment(override.expires)}` : "ended"];
  return [
    element("div", "line", element("span", "key", format.key(override.key)),
      badge(format.effect(override), override.kind === "ban" ? "bad" : "info"),
      !override.in_force && badge("not in force: its rule has changed", "warn")),
    element("p", "hint", details.filter(Boolean).join(" · ")),
    override.note && element("p", "", override.note),
  ];
}

/** @param {Override} removed */
async function restore(removed) {
  try {
    if (await restoreOverride(removed)) toast("good", `The override of ${format.key(removed.key)} is back.`);
  } catch (error) {
    toast("bad", messageOf(error));
  }
  await refresh();
}

/**
 * @param {Override} override
 * @param {HTMLButtonElement} pressed
 */
async function remove(override, pressed) {
  // A row stays for as long as it has the focus.
  focusView();
  pressed.disabled = true;
  try {
    /** @type {Override} */
    const removed = await call("DELETE", `overrides/${encodeURIComponent(override.id)}`);
    const subject = `the ${removed.kind === "ban" ? "ban" : "override"} of ${format.key(removed.key)}`;
    // One that no longer suits its rule could not be set again.
    if (override.in_force) toastWithUndo(`Removed ${subject}.`, `removing ${subject}`, () => restore(removed));
    else toast("good", `Removed ${subject}.`);
  } catch (error) {
    toast("bad", messageOf(error));
  }
  await refresh();
  pressed.disabled = false;
}

/**
 * @param {Override} first
 * @returns {import("./list.js").Row<Override>}
 */
function makeRow(first) {
  let override = first;
  const subject = `the override of ${format.key(first.key)} of rule ${first.rule}`;
  const text = element("div");
  const edit = button("Edit", subject, () => overrideKey({...override, key_id: override.id}));
  const removal = button("Remove", subject, () => remove(override, removal));
  return {
    node: element("li", "row", text, element("div", "actions", edit, removal)),
    update(latest) {
      override = latest;
      edit.hidden = !override.direct && !policy().has(override.rule);
      if (feed.reading) fill(text, ...describe(override, feed.reading.status.time));
    },
  };
}

/** @param {import("./feed.js").Reading} reading */
export function drawOverrides({page, rules}) {
  const number = feed.overrideCursors.length + 1;
  const isPaged = number > 1 || page.next !== null;
  find("new-override", HTMLButtonElement).hidden = rules.size === 0;
  part("override-pages").hidden = !isPaged;
  find("newer-overrides", HTMLButtonElement).disabled = number === 1;
  find("older-overrides", HTMLButtonElement).disabled = page.next === null;
  fill(part("override-page"), `Page ${number} has ${format.whole(page.overrides.length)} of ` +
    `${format.whole(page.total)} overrides. The search covers this page; Explain finds any key's.`);
  list.show(page.overrides.filter(it => fits(filter, [it.key, it.rule, it.note || ""])),
    isPaged ? "No override on this page fits." : page.overrides.length ? "No override fits." :
      "No overrides. One raises or lowers the limit of a key or a network, exempts it or bans it, for a time.");
}

function showOlder() {
  const next = feed.reading && feed.reading.page.next;
  if (next && !feed.overrideCursors.includes(next)) feed.overrideCursors.push(next);
  return refresh();
}

function showNewer() {
  feed.overrideCursors.pop();
  return refresh();
}

export function startOverrides() {
  filter.addEventListener("input", () => feed.onChange());
  part("new-override").addEventListener("click", overrideAnyKey);
  part("older-overrides").addEventListener("click", showOlder);
  part("newer-overrides").addEventListener("click", showNewer);
}
