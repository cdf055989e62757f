/** @file Imports a CSV file, which the server reads: first on trial, and then if the user agrees. */

import {call, messageOf} from "./api.js";
import {banner, button, element, part} from "./dom.js";
import * as format from "./format.js";

const MOST_BYTES = 1024 * 1024;

/** @param {import("./dom.js").Child[]} children */
function show(...children) {
  part("import-outcome").replaceChildren(element("div", "", ...children));
}

/**
 * @param {string} table
 * @param {Blob} file
 * @param {string} query
 */
async function send(table, file, query) {
  /** @type {{added: number, changed: number, unchanged: number, notes: string[]}} */
  const {added, changed, unchanged, notes} = await call("POST", `tables/${encodeURIComponent(table)}${query}`, file);
  const counts = `${format.whole(added)} added, ${format.whole(changed)} changed, ${format.whole(unchanged)} unchanged`;
  return [counts, ...notes].map(line => element("p", "", line.replace(/^CSV:(?=\d)/, "Line ")));
}

/**
 * @param {string} title
 * @param {unknown} error
 */
function fail(title, error) {
  show(banner("bad", title, element("p", "", messageOf(error).replace(/^CSV:(?=\d)/, "Line "))));
}

/**
 * @param {string} table
 * @param {File} file
 * @param {() => void} onImported
 */
export async function offerImport(table, file, onImported) {
  try {
    if (file.size > MOST_BYTES)
      throw new Error(`The page takes up to 1 MiB. For more, run: ration table import ${table} FILE`);
    const checked = new Blob([await file.arrayBuffer()]);
    const agree = button("Import", "", async () => {
      agree.disabled = true;
      await send(table, checked, "").then(
        lines => show(banner("good", `Imported ${file.name} into ${table}`, ...lines)),
        error => fail(`The import of ${file.name} did not finish; try it again`, error));
      onImported();
    }, "primary");
    show(banner("info", `Import ${file.name} into ${table}?`, ...await send(table, checked, "?dry_run=true"),
      element("div", "line", agree, button("Cancel", "", () => show()))));
    agree.focus();
  } catch (error) {
    fail(`Nothing of ${file.name} was imported`, error);
  }
}
