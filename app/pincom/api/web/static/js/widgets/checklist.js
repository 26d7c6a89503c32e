// Choose several of many things, such as a few of Reactome's 2,500 gene sets.

import { button, fill, h } from "../dom.js";
import { count } from "../format.js";

const MOST_SHOWN = 100;

/** `offer` takes [value, label] pairs. `values` gives the ticked ones, found by the search or not. */
export function checklist({ name, label }, onchange) {
  const ticked = new Set();
  let choices = [];
  const search = h("input", { type: "search", name, placeholder: "Search", oninput: draw });
  const list = h("div.ticklist", { role: "group", "aria-label": "Choices" });
  const chips = h("div.inline");

  function tick(value, on) {
    if (on) ticked.add(value);
    else ticked.delete(value);
    drawChips();
    onchange();
  }

  function drawChips() {
    const chip = (value) => {
      const untick = () => {
        tick(value, false);
        draw();
        search.focus();
      };
      return button("chip", `${value} ×`, untick, { "aria-label": `Leave out ${value}` });
    };
    fill(chips, [...ticked].map(chip));
  }

  function draw() {
    const needle = search.value.trim().toLowerCase();
    const found = choices.filter(([value]) => value.toLowerCase().includes(needle));
    const more = found.length - MOST_SHOWN;
    fill(
      list,
      found.slice(0, MOST_SHOWN).map(line),
      more > 0 && h("p.hint", `Search to see the other ${count(more)}.`),
      found.length === 0 && h("p.hint", "Nothing matches."),
    );
  }

  function line([value, text]) {
    const onchange = ({ target }) => tick(value, target.checked);
    const box = h("input", { type: "checkbox", checked: ticked.has(value), onchange });
    return h("label.check", h("span", text), box);
  }

  function offer(next) {
    // Drawing the same choices again would take the keyboard's place away.
    if (JSON.stringify(next) === JSON.stringify(choices)) return;
    choices = next;
    draw();
  }

  function reset() {
    ticked.clear();
    search.value = "";
    drawChips();
    draw();
  }

  const element = h("div.stack", h("label.field", h("span", label), search), list, chips);
  return { element, offer, reset, values: () => ({ [name]: [...ticked] }) };
}
