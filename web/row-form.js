/** @file The dialog that adds or edits a row of a table. */

import {call, messageOf} from "./api.js";
import {button, element, fill, find, part} from "./dom.js";
import {toast} from "./toast.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").TableRow} TableRow */

const dialog = find("row-dialog", HTMLDialogElement);
const key = find("row-key", HTMLInputElement);

/** @type {Map<HTMLElement, () => [string, string]>} Each line of the form, and how to read it */
const lines = new Map();
/** @type {?{table: Table, onSaved: (key: string) => void}} */
let target = null;

/**
 * The key goes in the body, as it may be a secret.
 * @param {Table} table
 * @param {{key: string, columns: ?Record<string, string>}} row
 * @returns {Promise<{added: number, keys: string[]}>}
 */
export async function writeRow(table, row, isTrial = false) {
  try {
    return await call("POST", `tables/${encodeURIComponent(table.name)}`, {rows: [row], dry_run: isTrial});
  } catch (error) {
    throw new Error(messageOf(error).replace(/^rows\[0\]: /, ""));
  }
}

/**
 * A field drops line breaks, so one that is left alone reads as what it was given.
 * @param {string} label
 * @param {string} text
 */
function field(label, text) {
  const input = element("input");
  input.setAttribute("aria-label", label);
  input.value = text;
  const shown = input.value;
  return {input, read: () => input.value === shown ? text : input.value};
}

function addLine(name = "", value = "") {
  const fields = [field("Column", name), field(name || "Value", value)];
  const line = element("div", "pair", ...fields.map(it => it.input), button("×", `Remove ${name || "column"}`, () => {
    lines.delete(line);
    line.remove();
    part("add-column").focus();
  }));
  lines.set(line, () => [fields[0].read().trim(), fields[1].read()]);
  part("row-columns").append(line);
  return fields;
}

/** @param {string} name */
function normalName(name) {
  return name.toLowerCase().replace(/[ -]/g, "_");
}

/**
 * @param {Table} table
 * @param {?TableRow} row Null for a new one
 * @param {(key: string) => void} onSaved
 */
export function editRow(table, row, onSaved) {
  target = {table, onSaved};
  fill(part("row-title"), `${row ? "Edit a" : "New"} row of ${table.name}`);
  fill(part("row-key-label"), table.by || "Key");
  fill(part("row-error"));
  key.value = row ? row.key : "";
  key.dataset.kept = row ? row.key : "";
  key.readOnly = row !== null;
  lines.clear();
  part("row-columns").replaceChildren();
  const given = Object.entries(row ? row.columns : {});
  const lacking = table.columns.filter(name => !given.some(it => normalName(it[0]) === normalName(name)));
  const [first] = [...given, ...lacking.map(name => [name, ""])].map(([name, value]) => addLine(name, value));
  dialog.showModal();
  (row && first ? first[1].input : key).focus();
}

/** @param {Event} event */
async function save(event) {
  event.preventDefault();
  if (!target) return;
  const {table, onSaved} = target;
  const pairs = [...lines.values()].map(read => read()).filter(([, value]) => value.trim());
  const row = {key: key.dataset.kept || key.value.trim(), columns: Object.fromEntries(pairs)};
  try {
    if (Object.keys(row.columns).length < pairs.length) throw new Error("Two columns have the same name.");
    const {added, keys: [shown]} = await writeRow(table, row, true);
    if (!key.readOnly && !added) throw new Error("That key has a row already; find it and edit it.");
    await writeRow(table, row);
    dialog.close();
    toast("good", `Saved ${shown}.`);
    onSaved(shown);
  } catch (error) {
    fill(part("row-error"), messageOf(error));
  }
}

export function startRowForm() {
  part("row-form").addEventListener("submit", save);
  part("row-cancel").addEventListener("click", () => dialog.close());
  part("add-column").addEventListener("click", () => addLine()[0].input.focus());
  dialog.addEventListener("close", () => { if (!dialog.open) key.value = ""; });
}
