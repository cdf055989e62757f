/** @file The state of the connection: live, paused, lost, or waiting for the admin token. */

import {forgetToken, hasToken, keepToken} from "./api.js";
import {fill, find, part} from "./dom.js";
import {feed, needsToken, refresh} from "./feed.js";
import {focusView} from "./views.js";

const token = find("token", HTMLInputElement);

function connection() {
  if (needsToken()) return ["Signed out", "plain"];
  if (feed.failure) return ["Offline", "bad"];
  return feed.paused ? ["Paused", "warn"] : ["Live", "good"];
}

export function drawSession() {
  const [text, tone] = connection();
  fill(part("connection"), text);
  part("connection").className = `light ${tone}`;
  fill(part("pause"), feed.paused ? "Resume" : "Pause");
  const closed = needsToken() || !feed.reading;
  for (const id of ["nav", "views", "pause"]) part(id).hidden = closed;
  part("views").classList.toggle("stale", feed.failure !== null);
  part("sign-out").hidden = closed || !hasToken();
  if (needsToken() && part("sign-in").hidden) askForToken();
  if (!feed.failure) part("sign-in").hidden = true;
}

function askForToken() {
  document.querySelectorAll("dialog").forEach(dialog => dialog.close());
  part("sign-in").hidden = false;
  token.focus();
}

/** @param {Event} event */
async function signIn(event) {
  event.preventDefault();
  fill(part("token-error"));
  keepToken(token.value.trim());
  await refresh();
  if (needsToken()) {
    forgetToken();
    fill(part("token-error"), "That is not this server's admin token.");
    token.select();
  } else if (!feed.failure) {
    find("sign-in", HTMLFormElement).reset();
    focusView();
  }
}

export function startSession() {
  part("sign-in").addEventListener("submit", signIn);
  part("sign-out").addEventListener("click", () => {
    forgetToken();
    location.reload();
  });
  part("pause").addEventListener("click", () => {
    feed.paused = !feed.paused;
    drawSession();
    refresh();
  });
}
