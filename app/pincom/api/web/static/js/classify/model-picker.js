// Choose one version of one model. Its reference is `name@version`.

import { h } from "../dom.js";
import { offer } from "../widgets/options.js";

export function modelPicker(onchange) {
  const select = h("select", { onchange });
  let active = new Map();

  function list(models) {
    const wasActive = [...active].find(([, reference]) => reference === select.value);
    active = new Map(models.map(({ name, active_version }) => [name, `${name}@${active_version}`]));
    offer(select, models.flatMap(choicesOf));
    // Whoever was using a model's active version follows a promotion.
    if (wasActive) choose(wasActive[0]);
  }

  /** A bare name means its active version. An unknown one changes nothing. */
  function choose(wanted) {
    const reference = active.get(wanted) ?? wanted;
    if ([...select.options].some((option) => option.value === reference)) select.value = reference;
  }

  const element = h("label.field", h("span", "Model"), select);
  return { element, list, choose, reference: () => select.value };
}

function choicesOf({ name, versions }) {
  return versions
    .toSorted((a, b) => b.active - a.active || b.version - a.version)
    .map(({ version, active }) => [
      `${name}@${version}`,
      `${name}, version ${version}${active ? "" : " (not active)"}`,
    ]);
}
