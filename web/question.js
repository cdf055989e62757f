/** @file A dialog that asks before a step is taken. The focus starts on the answer that changes nothing. */

import {element, fill, find, part} from "./dom.js";

const dialog = find("question", HTMLDialogElement);

/**
 * @param {{title: string, lines: (string | false | null)[], yes: string, no: string}} words
 * @returns {Promise<boolean>}
 */
export function agrees({title, lines, yes, no}) {
  fill(part("question-title"), title);
  fill(part("question-text"), ...lines.map(line => line && element("p", "", line)));
  fill(part("question-yes"), yes);
  fill(part("question-no"), no);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise(resolve => {
    part("question-yes").onclick = () => dialog.close("yes");
    part("question-no").onclick = () => dialog.close();
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), {once: true});
  });
}
