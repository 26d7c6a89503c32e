// Choose one version of one model. Its reference is `name@version`.

import { fill, h, link } from "../dom.js";
import { plural } from "../format.js";
import { offer } from "../widgets/options.js";

export function modelPicker(onchange) {
  const select = h("select", { onchange });
  select.addEventListener("change", describe);
  const about = h("p.hint.about");
  let [active, versions] = [new Map(), new Map()];

  function describe() {
    if (!select.value) return;
    const { name, class_count, feature_count } = versions.get(select.value);
    const size = `${plural(class_count, "class", "classes")}, ${plural(feature_count, "feature")}. `;
    fill(about, size, link("name", "See them", `#/models/${name}`));
  }

  function list(models) {
    const wasActive = [...active].find(([, reference]) => reference === select.value);
    active = new Map(models.map(({ name, active_version }) => [name, `${name}@${active_version}`]));
    versions = new Map(models.flatMap(versionsOf));
    offer(
      select,
      [...versions].map(([reference, version]) => [reference, labelOf(version)]),
    );
    describe();
    // Whoever was using a model's active version follows a promotion.
    if (wasActive) choose(wasActive[0]);
  }

  /** A bare name means its active version. An unknown one changes nothing. */
  function choose(wanted) {
    const reference = active.get(wanted) ?? wanted;
    if (versions.has(reference)) select.value = reference;
    describe();
  }

  const element = h("label.field", h("span", "Model"), select);
  return { element, about, list, choose, reference: () => select.value };
}

const versionsOf = ({ name, versions }) =>
  versions
    .toSorted((a, b) => b.active - a.active || b.version - a.version)
    .map((one) => [`${name}@${one.version}`, { name, ...one }]);

const labelOf = ({ name, version, active }) =>
  `${name}, version ${version}${active ? "" : " (not active)"}`;
