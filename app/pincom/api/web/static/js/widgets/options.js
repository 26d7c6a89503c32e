// A grid of labelled fields, made from the descriptions in fields.js.

import { fill, h } from "../dom.js";

export function optionsGrid(fields, onchange = () => {}) {
  const controls = new Map(fields.map((field) => [field.name, control(field)]));
  const rows = fields.map(({ name, label, type }) =>
    h(type === "checkbox" ? "label.check" : "label.field", h("span", label), controls.get(name)),
  );
  const element = h(
    "form.options",
    { onchange, onsubmit: (event) => event.preventDefault() },
    rows,
  );
  return {
    element,
    values: () => Object.fromEntries([...controls].map(([name, one]) => [name, valueOf(one)])),
    reset: () => element.reset(),
    offer: (name, choices) => offer(controls.get(name), choices),
    show: (name, shown) => (controls.get(name).parentNode.hidden = !shown),
    choose(name, value) {
      Object.assign(controls.get(name), { value }).focus();
      onchange();
    },
  };
}

/** Replace a select's choices, which are [value, label] pairs, and keep what is chosen. */
export function offer(select, choices, chosen = select.value) {
  const option = ([value, label]) =>
    Object.assign(h("option", { value }, label), { selected: String(value) === chosen });
  return fill(select, choices.map(option));
}

export const folded = (summary, ...content) => h("details", h("summary", summary), content);

function control({ name, choices, chosen, type = "text", min, placeholder }) {
  if (choices) return offer(h("select", { name }), choices, chosen);
  return h("input", { name, type, min, placeholder });
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked || null;
  if (control.type === "file") return control.files[0];
  return control.value;
}
