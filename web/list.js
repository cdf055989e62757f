/** @file A long list, shown a page at a time, that can change under the hands of its user. */

import {button, element, fill} from "./dom.js";
import * as format from "./format.js";
import {networkOf, networksIn} from "./networks.js";

const HOLD_MS = 2000;

/**
 * @template Item
 * @typedef {{node: HTMLElement, update: (item: Item) => void}} Row
 */

/**
 * Whether any of the texts holds what is typed in a search field. An address or a network also
 * finds those that hold it or lie in it, however they are spelled.
 * @param {HTMLInputElement} field
 * @param {string[]} texts
 */
export function fits(field, texts) {
  const query = field.value.trim().toLowerCase();
  const wanted = networkOf(query.replace(/^[^\s=]+=/, ""));
  /** @param {string} network */
  const overlaps = network => network.startsWith(wanted) || wanted.startsWith(network);
  return !query || texts.some(text => text.toLowerCase().includes(query) || wanted && networksIn(text).some(overlaps));
}

/** @template Item */
export class List {
  /**
   * @param {HTMLElement} parent
   * @param {number} pageSize
   * @param {(item: Item) => string} identify
   * @param {(item: Item) => Row<Item>} makeRow Called once for as long as an item stays
   */
  constructor(parent, pageSize, identify, makeRow) {
    this.identify = identify;
    this.makeRow = makeRow;
    this.size = pageSize;
    /** @type {Item[]} */
    this.items = [];
    this.total = 0;
    this.mayFetchMore = false;
    this.onGrow = () => {};
    /** @type {Map<string, Row<Item>>} */
    this.rows = new Map();
    this.heldUntilMs = 0;
    this.list = element("ul", "list");
    this.empty = element("p", "empty");
    this.count = element("span", "hint");
    this.grower = button("Show more", "", () => this.grow());
    this.more = element("div", "more", this.count, this.grower);
    this.empty.hidden = this.more.hidden = true;
    parent.append(this.list, this.empty, this.more);
    // Rows keep their places while the pointer is on its way to one.
    this.list.addEventListener("pointermove", () => { this.heldUntilMs = performance.now() + HOLD_MS; });
    for (const type of ["pointerleave", "click"])
      this.list.addEventListener(type, () => { this.heldUntilMs = 0; });
  }

  /**
   * @param {Item[]} items
   * @param {string} emptyText
   * @param {number} total With those that the server has left out
   * @param {boolean} mayFetchMore Whether `onGrow` would get some of those
   */
  show(items, emptyText, total = items.length, mayFetchMore = false) {
    this.items = items;
    this.total = total;
    this.mayFetchMore = mayFetchMore;
    fill(this.empty, emptyText);
    this.draw();
  }

  /** Doubles the page, and goes on to the first new row, since the button may be gone. */
  grow() {
    const shown = this.list.children.length;
    this.size *= 2;
    this.onGrow();
    this.draw();
    const next = this.list.children[shown];
    if (next instanceof HTMLElement) {
      next.tabIndex = -1;
      next.focus();
      this.draw();
    }
  }

  draw() {
    const held = performance.now() < this.heldUntilMs;
    const page = new Map(this.items.slice(0, this.size).map(item => [this.identify(item), item]));
    const nodes = [];
    for (const [id, item] of page) {
      const row = this.rows.get(id) || (held ? null : this.makeRow(item));
      if (!row) continue;
      this.rows.set(id, row);
      row.update(item);
      nodes.push(row.node);
    }
    for (const [id, {node}] of this.rows) node.classList.toggle("stale", !page.has(id));
    if (held) return;
    for (const [id, {node}] of this.rows) {
      if (page.has(id) || node.contains(document.activeElement)) continue;
      node.remove();
      this.rows.delete(id);
    }
    this.arrange(nodes);
    this.empty.hidden = this.rows.size > 0;
    const hasMore = this.items.length > this.size || this.mayFetchMore && this.total > this.items.length;
    this.grower.hidden = !hasMore && this.grower !== document.activeElement;
    this.more.hidden = this.grower.hidden && this.total <= page.size;
    fill(this.count, `${format.whole(page.size)} of ${format.whole(this.total)}`);
  }

  /**
   * A row that moved would lose the focus, so the others move around it.
   * @param {HTMLElement[]} nodes
   */
  arrange(nodes) {
    let next = this.list.firstElementChild;
    for (const node of nodes) {
      if (node === next || node.contains(document.activeElement)) next = node.nextElementSibling;
      else this.list.insertBefore(node, next);
    }
  }
}
