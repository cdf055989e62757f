/** @file The form that asks what the policy makes of a request. */

import {call, messageOf} from "./api.js";
import {banner, button, element, fill, find, part, showFields} from "./dom.js";
import {explanationParts} from "./explanation.js";
import {policy} from "./feed.js";
import {directKeyParts, sampleRequest} from "./sample-request.js";
import {goTo} from "./views.js";

/** @typedef {import("./types.js").Denial} Denial */
/** @typedef {import("./types.js").Explanation} Explanation */

const USUAL_HINT = "Give the attributes as the client sends them. Nothing is charged.";
const FIRST_ROWS = 4;
const NAMES_OFFERED = 200;
const COMMANDS = ["CL.THROTTLE", "RATION.TAKE"];

const rows = part("attributes");
const kind = find("explain-kind", HTMLSelectElement);
const [cost, command, database] = ["cost", "command", "database"].map(id => find(id, HTMLInputElement));
const placeholder = [...part("explanation").children];

let latestQuestion = 0;
/** @type {unknown} */
let offeredPolicy = null;

/**
 * @param {string} label
 * @param {string} value
 */
function field(label, value) {
  const input = element("input");
  input.setAttribute("aria-label", `Attribute ${label}`);
  input.placeholder = label;
  input.value = value;
  return input;
}

function addRow(name = "", value = "") {
  const [nameField, valueField] = [field("name", name), field("value", value)];
  nameField.setAttribute("list", "attribute-names");
  const remove = button("×", "", () => {
    row.remove();
    part("add-attribute").focus();
  });
  const relabel = () => {
    valueField.setAttribute("aria-label", `Value of ${nameField.value || "the attribute"}`);
    remove.setAttribute("aria-label", `Remove ${nameField.value || "the attribute"}`);
  };
  nameField.addEventListener("input", relabel);
  relabel();
  const row = element("div", "pair", nameField, valueField, remove);
  rows.append(row);
  return {nameField, valueField};
}

/** An empty value is left out, as the policy takes it for a missing one anyway. */
function typedAttributes() {
  const attributes = new Map();
  for (const row of rows.children) {
    const [typedName, value] = [...row.querySelectorAll("input")].map(input => input.value);
    const name = typedName.trim();
    if (!value) continue;
    if (!name) throw new Error(`The value "${value}" needs a name.`);
    if (attributes.has(name)) throw new Error(`The attribute "${name}" is given twice.`);
    attributes.set(name, value);
  }
  return attributes;
}

function typedRequest() {
  if (kind.value === "command") return {command: command.value, database: Number(database.value)};
  const attributes = typedAttributes();
  const typedCost = cost.value ? cost.valueAsNumber : undefined;
  if (kind.value === "check") return {attributes: Object.fromEntries(attributes), cost: typedCost};
  if (!attributes.has("domain")) throw new Error('Give the domain, under the name "domain".');
  const entries = [...attributes].filter(([key]) => key !== "domain").map(([key, value]) => ({key, value}));
  return {envoy: {domain: attributes.get("domain"), descriptors: [{entries}], hitsAddend: typedCost}};
}

function drawKind() {
  showFields("command-fields", kind.value === "command");
  showFields("attribute-fields", kind.value !== "command");
}

/**
 * @param {Explanation} explanation
 * @param {Denial} [denial]
 */
function warnings({rules, attributes}, denial) {
  const ignored = attributes.flatMap(({name, ignored_for: source}) =>
    source ? element("p", "", `The policy finds ${name} from ${source}.`) : []);
  if (ignored.length) return [banner("warn", "An attribute is ignored", ...ignored)];
  const found = denial && rules.find(rule => rule.key_id === denial.key_id);
  if (!denial || found && found.tier === denial.request.tier) return [];
  return [banner("warn", found ? "This is not the tier that denied" : "This is not the denied key",
    element("p", "", "Give the attributes as the client sends them.",
      found && " The policy or a table may also have changed since."))];
}

/**
 * @param {() => object} request
 * @param {Denial} [denial] The one that the request was made up from
 */
async function ask(request, denial) {
  const question = ++latestQuestion;
  const focused = document.activeElement;
  fill(part("explain-error"));
  try {
    const content = request();
    /** @type {Explanation} */
    const explanation = await call("POST", "explain", content);
    if (question !== latestQuestion) return;
    const stayed = document.activeElement === focused;
    part("explanation").replaceChildren(...warnings(explanation, denial),
      ...explanationParts(explanation, () => ask(() => content, denial)));
    const first = /** @type {HTMLElement} */ (part("explanation").firstElementChild);
    first.tabIndex = -1;
    if (stayed) first.focus();
  } catch (error) {
    if (question !== latestQuestion) return;
    part("explanation").replaceChildren(...placeholder);
    fill(part("explain-error"), messageOf(error));
  }
}

/** @param {import("./sample-request.js").Sampled[]} sampled */
function sampleHint(sampled) {
  /** @param {string} source */
  const names = source => sampled.filter(it => it.source === source).map(it => it.name).join(", ");
  return [
    names("denial") ? "Filled in from a denied request." : "Filled in from the denied key.",
    names("shortened") && `Only the start of ${names("shortened")} is recorded: type all of it.`,
    names("rule") && `Taken from the rule, not the client: ${names("rule")}.`,
    "Other rules may read more: add any other attribute that the client sends.",
  ].filter(Boolean).join(" ");
}

/**
 * The record has a command's key, but not its limit.
 * @param {string} name
 * @param {import("./sample-request.js").Sampled[]} sampled
 */
function startCommand(name, [key, ...rest]) {
  const isShortened = key.source === "shortened";
  command.value = isShortened ? `${name} ` : `${name} "${key.value.replace(/["\\]/g, "\\$&")}" `;
  database.value = rest.length ? rest[rest.length - 1].value : "";
  fill(part("explain-hint"), "Type the rest of the command as the client sends it",
    isShortened ? ", with all of its key." : ".");
  command.focus();
}

/** @param {Denial} denial */
export function explainKey(denial) {
  const rule = denial.direct ? undefined : policy().get(denial.rule);
  if (!rule && !denial.direct) return;
  const sampled = rule ? sampleRequest(rule, denial) : directKeyParts(denial.key);
  kind.value = rule ? "check" : COMMANDS.includes(denial.rule) ? "command" : "envoy";
  drawKind();
  goTo("explain");
  latestQuestion++;
  fill(part("explain-error"));
  part("explanation").replaceChildren(...placeholder);
  if (kind.value === "command") {
    startCommand(denial.rule, sampled);
    return;
  }
  rows.replaceChildren();
  const isOwnCost = !rule || (rule.tiers[(denial.request.tier || 0) - 1] || rule).cost === undefined;
  cost.value = isOwnCost && denial.request.cost > 1 ? String(denial.request.cost) : "";
  fill(part("explain-hint"), sampleHint(sampled));
  const unknown = sampled.flatMap(({name, value, source}) => {
    const {valueField} = addRow(name, source === "shortened" ? "" : value);
    if (source !== "shortened") return [];
    valueField.placeholder = value;
    valueField.required = true;
    valueField.setAttribute("aria-describedby", "explain-hint");
    return [valueField];
  });
  (unknown[0] || part("explain-title")).focus();
  if (!unknown.length) ask(typedRequest, denial);
}

/**
 * Offers the names that the policy reads. The rows are laid out once, and then are the user's.
 * @param {import("./feed.js").Reading} reading
 */
export function offerAttributes({rules}) {
  if (rules === offeredPolicy) return;
  const all = [...rules.values()];
  const conditions = all.flatMap(rule => [rule.match, rule.except, ...rule.tiers.map(tier => tier.match)]);
  const names = [...new Set([...all.flatMap(rule => rule.key),
    ...all.flatMap(rule => [rule.fair_by, rule.of, rule.cost, rule.weight, ...rule.tiers.map(tier => tier.weight)])
      .flatMap(name => typeof name === "string" ? [name] : []),
    ...conditions.flatMap(condition => Object.keys(condition || {}))])];
  part("attribute-names").replaceChildren(...names.slice(0, NAMES_OFFERED).map(name => new Option(name)));
  if (!offeredPolicy) (names.length ? names.slice(0, FIRST_ROWS) : [""]).forEach(name => addRow(name));
  offeredPolicy = rules;
}

export function startExplain() {
  fill(part("explain-hint"), USUAL_HINT);
  kind.addEventListener("change", drawKind);
  part("add-attribute").addEventListener("click", () => addRow().nameField.focus());
  part("explain-form").addEventListener("submit", event => {
    event.preventDefault();
    fill(part("explain-hint"), USUAL_HINT);
    ask(typedRequest);
  });
}
