// A grid of labelled fields, made from the descriptions in fields.js.

import { fill, h } from "../dom.js";

export function optionsGrid(fields, onchange = () => {}) {
  const controls = new Map(fields.map((field) => [field.name, control(field)]));
  const rows = fields.map(({ name, label, type, multiple }) => {
    const kind = type === "checkbox" ? "check" : multiple ? "field.wide" : "field";
    return h(`label.${kind}`, h("span", label), controls.get(name));
  });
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
  };
}

/** Replace a select's choices, which are [value, label] pairs, and keep what is chosen. */
export function offer(select, choices, chosen = [valueOf(select)].flat()) {
  fill(
    select,
    choices.map(([value, label]) => h("option", { value }, label)),
  );
  for (const option of select.options) if (chosen.includes(option.value)) option.selected = true;
  return select;
}

export const folded = (summary, ...content) => h("details", h("summary", summary), content);

function control({ name, choices, chosen, multiple, type = "text", min, placeholder }) {
  if (choices) return offer(h("select", { name, multiple }), choices, chosen);
  return h("input", { name, type, min, placeholder });
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked || null;
  if (control.type === "file") return control.files[0];
  if (control.multiple) return [...control.selectedOptions].map((option) => option.value);
  return control.value;
}
