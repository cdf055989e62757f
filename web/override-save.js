/** @file Saves an override, asking before it ends a ban or one that the user has not seen. */

import {call, messageOf} from "./api.js";
import * as format from "./format.js";
import {overrideFor} from "./key-overrides.js";
import {agrees} from "./question.js";
import {toast} from "./toast.js";

/** @typedef {import("./types.js").Override} Override */
/** @typedef {import("./types.js").SavedOverride} SavedOverride */

/**
 * @param {Override} override
 * @param {number} now
 */
export function standing(override, now) {
  return `${format.effect(override)} for another ${format.span(override.expires - now)}` +
    (override.note ? `: ${override.note}` : "");
}

/**
 * @param {SavedOverride} trial
 * @param {Override} [seen] The one that the form started from
 */
async function mayReplace(trial, seen) {
  const old = trial.replaces || overrideFor({...trial, key_id: null});
  if (!old) return true;
  const endsBan = old.kind === "ban" && trial.kind !== "ban";
  const isUnseen = old.id === trial.id && !(seen && seen.created === old.created);
  if (!endsBan && !isUnseen) return true;
  const state = `${format.key(old.key)} in rule ${old.rule}: ${standing(old, trial.created)}`;
  const noun = old.kind === "ban" ? "ban" : "override";
  return agrees(old.id === trial.id ? {
    title: `Replace the ${noun}?`, yes: `Replace the ${noun}`, no: `Keep the ${noun}`,
    lines: [state, `In its place: ${standing(trial, trial.created)}`],
  } : {
    title: "Make an exception to the ban?", yes: "Make the exception", no: "Keep the ban",
    lines: [state, `That would no longer hold for ${trial.key}: ${standing(trial, trial.created)}`],
  });
}

/**
 * @param {object} content
 * @param {Override} [seen]
 * @returns {Promise<?SavedOverride>} Null if the user thinks better of it
 */
export async function saveOverride(content, seen) {
  const trial = await call("POST", "overrides", {...content, dry_run: true});
  return await mayReplace(trial, seen) ? call("POST", "overrides", content) : null;
}

/**
 * Says what was saved, and offers to lift a block that keeps it from having any effect.
 * @param {SavedOverride} saved
 */
export async function reportSaved(saved) {
  const {block, warning} = saved;
  const done = `${format.key(saved.key)}: ${format.effect(saved)} in rule ${saved.rule} ` +
    `for ${format.span(saved.expires - saved.created)}.`;
  if (!block) {
    toast(warning ? "warn" : "good", warning ? `${done} ${warning}` : done);
    return;
  }
  const noun = block.reason === "paused" ? "pause" : "block";
  const stays = `The key stays ${block.reason} for ${format.span(block.retry_after || 0)}.`;
  if (!await agrees({title: `The limit is saved, but the key is ${block.reason}`, yes: `Lift the ${noun}`,
    no: `Keep the ${noun}`, lines: [done, `${stays} Lifting the ${noun} also forgets its use so far.`]})) {
    toast("warn", `${done} ${stays}`);
    return;
  }
  await call("POST", "unblock", {rule: block.rule, key_id: block.key_id, key: block.key}).then(
    () => toast("good", `${done} The ${noun} is lifted.`), error => toast("bad", messageOf(error)));
}

/**
 * Sets a removed override again, to end when it would have.
 * @param {Override} removed
 */
export function restoreOverride({rule, id, key, kind, limit, burst, expires, note}) {
  return saveOverride({rule, key_id: id, key, kind, limit, burst, expires, note});
}
