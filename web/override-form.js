/** @file The dialog that sets an override. */

import {messageOf} from "./api.js";
import {element, fill, find, part, showFields} from "./dom.js";
import {feed, policy, refresh} from "./feed.js";
import * as format from "./format.js";
import {reportSaved, saveOverride, standing} from "./override-save.js";
import {focusView} from "./views.js";

/** @typedef {import("./types.js").Rule} Rule */
/** @typedef {{rule: string, key: string, key_id: ?string, direct: boolean, reason?: ?string}} Target */

const dialog = find("override-dialog", HTMLDialogElement);
const form = find("override-form", HTMLFormElement);
const ruleField = find("override-rule", HTMLSelectElement);
const [limit, burst, duration, note] = ["limit", "burst", "duration", "note"].map(
  name => find(`override-${name}`, HTMLInputElement));

/** @type {?Target} Null while the user names the key */
let target = null;
/** @type {import("./types.js").Override | undefined} The target's override, which the form started from */
let existing;
let onSaved = () => {};
let isSaving = false;

function chosenRule() {
  if (target && target.direct) return undefined;
  return policy().get(target ? target.rule : ruleField.value);
}

function chosenKind() {
  return String(new FormData(form).get("kind"));
}

/** @param {string} kind */
function kindField(kind) {
  return find(`kind-${kind}`, HTMLInputElement);
}

/** @param {Rule} [rule] None for a direct limit */
function hint(rule) {
  if (chosenKind() === "exempt")
    return "This rule lets the key through, even if blocked or paused. Other rules still apply.";
  if (chosenKind() === "ban") return "This rule denies every request of the key.";
  if (!rule) return "Such as 500/min. It holds where it comes to a whole count in the request's period.";
  const tiers = [...new Set(rule.tiers.map(tier => format.limit(tier.limit, rule)))];
  return `The rule gives ${format.limit(rule.limit, rule)}` +
    (tiers.length ? `, or by tier ${tiers.slice(0, 5).join(", ")}` : "") + ". Use so far is kept." +
    (rule.block_for ? " A higher limit does not end a block, which you can lift next." : "");
}

function drawTerms() {
  const rule = chosenRule();
  showFields("override-terms", chosenKind() === "limit");
  const period = rule ? format.period(rule) : "";
  fill(part("override-limit-label"), period ? `Limit per ${period === "/s" ? "second" : period.slice(1)}` : "Limit");
  part("override-burst-field").hidden = burst.disabled = rule ? !rule.algorithm.endsWith("_bucket") : false;
  fill(part("override-hint"), hint(rule));
}

function drawKeyFields() {
  const rule = chosenRule();
  part("override-key").replaceChildren(...(rule ? rule.key : []).map(name => {
    const input = element("input");
    input.dataset.attribute = name;
    return element("label", "", name, input);
  }));
  fill(part("override-key-hint"), rule && rule.key.includes("ip") &&
    "The ip may be a network, like 198.51.100.0/24. Each of its keys then gets these terms." +
    (rule.key.length > 1 ? " Beside a network, write * for every other value to cover them all." : ""));
}

/**
 * @param {?Target} chosen
 * @param {() => void} saved
 */
function prepare(chosen, saved) {
  target = chosen;
  onSaved = saved;
  existing = undefined;
  form.reset();
  duration.required = true;
  duration.placeholder = "15min, 1h, 30d";
  fill(part("override-standing"));
  fill(part("override-error"));
  showFields("override-target", !chosen);
  part("override-subject").hidden = !chosen;
  fill(part("override-subject"), chosen && element("span", "key", format.key(chosen.key)),
    chosen && element("span", "hint", ` of rule ${chosen.rule}`));
}

/**
 * Its end stays unless another is typed.
 * @param {import("./types.js").Override} override
 * @param {number} now
 */
function startFrom(override, now) {
  existing = override;
  fill(part("override-standing"), `Now ${standing(override, now)}`);
  kindField(override.kind).checked = true;
  limit.value = override.limit || "";
  burst.value = String(override.burst || "");
  duration.value = "";
  duration.required = false;
  duration.placeholder = "Unchanged";
  note.value = override.note || "";
}

/**
 * @param {Target} chosen
 * @param {() => void} saved
 */
export function overrideKey(chosen, saved = () => {}) {
  prepare(chosen, saved);
  const known = feed.reading && feed.reading.overrides.get(chosen.key_id || "");
  if (feed.reading && known) startFrom(known, feed.reading.status.time);
  else if (chosen.reason === "blocked" || chosen.reason === "paused") kindField("exempt").checked = true;
  drawTerms();
  dialog.showModal();
  (chosenKind() === "limit" ? limit : kindField(chosenKind())).focus();
  limit.setSelectionRange(0, limit.value.length);
}

export function overrideAnyKey() {
  prepare(null, () => {});
  ruleField.replaceChildren(...[...policy().keys()].map(name => new Option(name)));
  drawKeyFields();
  drawTerms();
  dialog.showModal();
}

function keyContent() {
  if (target) return {rule: target.rule, key_id: target.key_id, key: target.key};
  const inputs = [...part("override-key").querySelectorAll("input")];
  const attributes = Object.fromEntries(inputs.map(input => [input.dataset.attribute, input.value.trim()]));
  return {rule: ruleField.value, attributes};
}

/** A bare count gets the rule's own period. */
function limitContent() {
  const rule = chosenRule();
  const typed = limit.value.trim();
  return {
    limit: rule && !/\/|\bper\b/i.test(typed) ? typed + format.period(rule) : typed,
    burst: burst.value && !burst.disabled ? burst.valueAsNumber : undefined,
  };
}

function content() {
  const kind = chosenKind();
  const typed = duration.value.trim();
  return {...keyContent(), kind, ...kind === "limit" ? limitContent() : {},
    ...existing && !typed ? {expires: existing.expires} : {duration: typed}, note: note.value};
}

/** @param {Event} event */
async function save(event) {
  event.preventDefault();
  if (isSaving) return;
  isSaving = true;
  fill(part("override-error"));
  const saved = await saveOverride(content(), existing).catch(error => fill(part("override-error"), messageOf(error)))
    .finally(() => { isSaving = false; });
  if (!saved) return;
  dialog.close();
  await reportSaved(saved);
  onSaved();
  await refresh();
}

export function startOverrideForm() {
  ruleField.addEventListener("change", drawKeyFields);
  form.addEventListener("change", drawTerms);
  form.addEventListener("submit", save);
  part("override-cancel").addEventListener("click", () => dialog.close());
  // The browser gives the focus back to the button that opened the dialog, if that is still there.
  dialog.addEventListener("close", () => {
    const focused = document.activeElement;
    if (!document.querySelector("dialog[open]") && (focused === document.body || dialog.contains(focused))) focusView();
  });
}
