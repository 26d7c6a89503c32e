// Show a long list one page at a time.

import { button, h } from "../dom.js";
import { count } from "../format.js";

/** `draw` is given the items of the page to show. */
export function pager(size, draw) {
  let [items, page] = [[], 0];
  const place = h("span.hint");
  const back = [
    button("plain", "First", () => turn(0)),
    button("plain", "Previous", () => turn(page - 1)),
  ];
  const on = [
    button("plain", "Next", () => turn(page + 1)),
    button("plain", "Last", () => turn(Infinity)),
  ];
  const element = h("div.pager", back, place, on);

  function turn(wanted) {
    const last = Math.max(Math.ceil(items.length / size) - 1, 0);
    page = Math.min(Math.max(wanted, 0), last);
    place.textContent = `Page ${count(page + 1)} of ${count(last + 1)}`;
    element.hidden = last === 0;
    // Not `disabled`, which would take the keyboard's focus away.
    for (const one of back) one.ariaDisabled = String(page === 0);
    for (const one of on) one.ariaDisabled = String(page === last);
    draw(items.slice(page * size, (page + 1) * size));
  }

  function show(all, fromStart) {
    items = all;
    turn(fromStart ? 0 : page);
  }

  return { element, show };
}
