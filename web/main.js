/** @file Starts the page, and draws the view that is shown after each poll. */

import {drawBanners} from "./banners.js";
import {drawCustomers, startCustomers} from "./customers.js";
import {drawDenials, startDenials} from "./denials.js";
import {fill, part} from "./dom.js";
import {screenDoubleClicks} from "./double-click.js";
import {offerAttributes, startExplain} from "./explain.js";
import {feed, refresh} from "./feed.js";
import * as format from "./format.js";
import {startOverrideForm} from "./override-form.js";
import {drawOverrides, startOverrides} from "./overrides.js";
import {drawOverview} from "./overview.js";
import {startRowForm} from "./row-form.js";
import {drawRules, startRules} from "./rules.js";
import {drawSession, startSession} from "./session.js";
import {drawShares} from "./shares.js";
import {drawUsage, startUsage} from "./usage.js";
import {currentView, focusView, showView} from "./views.js";

/** @type {Record<string, ((reading: import("./feed.js").Reading) => void)[]>} */
const PAINTERS = {
  overview: [drawOverview, drawDenials], rules: [drawRules], shares: [drawShares], explain: [],
  customers: [drawCustomers], usage: [drawUsage], overrides: [drawOverrides],
};

function draw() {
  drawSession();
  drawBanners();
  const reading = feed.reading;
  if (!reading) return;
  fill(part("override-count"), format.whole(reading.page.total));
  part("override-count").hidden = reading.page.total === 0;
  offerAttributes(reading);
  PAINTERS[currentView()].forEach(paint => paint(reading));
}

feed.onChange = draw;
screenDoubleClicks();
startSession();
startDenials();
startRules();
startExplain();
startCustomers();
startRowForm();
startUsage();
startOverrides();
startOverrideForm();
// After the views' own listeners, by which they learn that they must load again.
window.addEventListener("hashchange", () => {
  showView();
  draw();
  focusView();
});
showView();
refresh();
