/** @file The Customers view: the rows of a table, and the one that is open. */

import {call, messageOf} from "./api.js";
import {planParts} from "./customer.js";
import {banner, button, element, fact, fill, find, part} from "./dom.js";
import * as format from "./format.js";
import {editRow, writeRow} from "./row-form.js";
import {offerImport} from "./table-import.js";
import {toast} from "./toast.js";
import {focusView, goTo} from "./views.js";

/** @typedef {import("./types.js").Table} Table */
/** @typedef {import("./types.js").TableRow} TableRow */

const PAGE_SIZE = 25;
const TYPING_PAUSE_MS = 200;

const choice = find("customer-table", HTMLSelectElement);
const search = find("customer-search", HTMLInputElement);
const file = find("csv-file", HTMLInputElement);

/** @type {Table[]} */
let tables = [];
/** @type {?string} */
let cursor = null;
let isLoaded = false;
// A later request overtakes an earlier one.
let latestListing = 0;
let latestOpening = 0;

function chosen() {
  return tables.find(it => it.name === choice.value);
}

/**
 * @param {Table} table
 * @param {TableRow} row
 */
function listItem(table, {key, columns}) {
  const summary = Object.entries(columns).map(([name, value]) => `${name}: ${value}`).join(" · ");
  return element("li", "row", element("div", "", element("div", "key", key), element("p", "hint clipped", summary)),
    button("Open", key, () => openRow(table, key), "tinted"));
}

async function list(from = "") {
  const listing = ++latestListing;
  const table = chosen();
  if (!table) return;
  const query = new URLSearchParams({search: search.value.trim(), limit: `${PAGE_SIZE}`, cursor: from});
  try {
    /** @type {{rows: TableRow[], total: number, next: ?string}} */
    const {rows, total, next} = await call("GET", `tables/${encodeURIComponent(table.name)}?${query}`);
    if (listing !== latestListing) return;
    const shown = part("customer-list");
    shown.replaceChildren(...from ? shown.children : [], ...rows.map(row => listItem(table, row)));
    cursor = next;
    part("more-customers").hidden = next === null;
    fill(part("customer-count"), `${format.whole(shown.children.length)} of ${format.counted(total, "row")}`);
  } catch (error) {
    if (listing === latestListing) fill(part("customer-count"), messageOf(error));
  }
}

/**
 * @param {Table} table
 * @param {string} key
 */
async function remove(table, key) {
  try {
    await writeRow(table, {key, columns: null});
    toast("good", `Removed ${key}.`);
    closeRow();
    focusView();
    await list();
  } catch (error) {
    toast("bad", messageOf(error));
  }
}

/** @param {Table} table */
function afterSaving(table) {
  return (/** @type {string} */ key) => Promise.all([list(), openRow(table, key)]);
}

/**
 * @param {Table} table
 * @param {TableRow} row
 */
function rowCard(table, row) {
  const title = element("h2", "key", row.key);
  title.tabIndex = -1;
  const removal = button("Remove", row.key, () => {
    const confirmation = button("Remove for good", row.key, () => remove(table, row.key), "primary");
    removal.replaceWith(confirmation);
    confirmation.focus();
  });
  const facts = Object.entries(row.columns).flatMap(([name, value]) => {
    const other = tables.find(it => it.by === name && it !== table);
    return fact(name, element("div", "line", element("span", "key", value),
      other && button("Open", `${value} of ${other.name}`, () => openRow(other, value), "tinted")));
  });
  return element("section", "card padded stack", element("div", "heading", title,
    button("Edit", row.key, () => editRow(table, row, afterSaving(table))), removal),
  facts.length ? element("dl", "facts", ...facts) : element("p", "hint", "It has no columns."));
}

function closeRow() {
  latestOpening++;
  part("customer").replaceChildren(element("p", "card empty", "Open a row to see its plan, use and past periods."));
}

/**
 * @param {Table} table
 * @param {string} key
 */
async function openRow(table, key) {
  const opening = ++latestOpening;
  /** @param {unknown} error */
  const trouble = error => banner("warn", messageOf(error));
  const path = `tables/${encodeURIComponent(table.name)}/${encodeURIComponent(key)}`;
  const [card, plan] = await Promise.all([
    call("GET", path).then(row => rowCard(table, row), error => element("section", "card padded stack",
      element("h2", "key", key), trouble(error))),
    planParts(table, key).catch(error => [trouble(error)])]);
  if (opening !== latestOpening) return;
  part("customer").replaceChildren(element("div", "stack", card, ...plan));
  const title = card.querySelector("h2");
  if (title) title.focus();
}

async function loadTables() {
  ({tables} = await call("GET", "tables"));
  const first = chosen() || tables.find(it => it.by && !it.secret) || tables[0];
  choice.replaceChildren(...tables.map(({name}) => new Option(name, name, false, name === first.name)));
  part("customer-tools").hidden = tables.length === 0;
  if (tables.length) return list();
  part("customer-list").replaceChildren();
  fill(part("customer-count"), "There are no tables. A policy reads one with an attribute like " +
    "plan: {table: customers, by: account}.");
}

export function drawCustomers() {
  if (isLoaded) return;
  isLoaded = true;
  loadTables().catch(error => {
    isLoaded = false;
    fill(part("customer-count"), messageOf(error));
  });
}

/**
 * Goes to the row whose key is this attribute, or to its use if it has no row.
 * @param {string} name
 * @param {string} value
 */
export async function showCustomer(name, value) {
  isLoaded = true;
  goTo("customers");
  await loadTables().catch(error => toast("bad", messageOf(error)));
  const table = tables.find(it => it.by === name);
  if (table) return openRow(table, value);
  toast("bad", `No table has rows by ${name}.`);
}

export function startCustomers() {
  let timer = 0;
  closeRow();
  window.addEventListener("hashchange", () => { isLoaded = false; });
  choice.addEventListener("change", () => list());
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => list(), TYPING_PAUSE_MS);
  });
  part("more-customers").addEventListener("click", () => list(cursor || ""));
  part("new-row").addEventListener("click", () => {
    const table = chosen();
    if (table) editRow(table, null, afterSaving(table));
  });
  part("import-csv").addEventListener("click", () => file.click());
  file.addEventListener("change", () => {
    const [picked] = file.files || [];
    if (picked) offerImport(choice.value, picked, list).then(() => { file.value = ""; });
  });
}
