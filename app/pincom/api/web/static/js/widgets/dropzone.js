// Take one file, dropped or chosen.

import { button, fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { notice } from "./notice.js";

const ONE_FILE = "Drop one file. For a 10x matrix, put its three files in a zip and drop that.";

/** `.file` is the present file or null. `onChange` is given the one before it. */
export function dropzone({ name, label, hint, onChange }) {
  const input = h("input.unseen", { type: "file", name, "aria-label": label, onchange: chosen });
  const detail = h("small");
  const problem = h("div");
  const remove = button("plain", "Remove", removed, { "aria-label": `Remove: ${label}` });
  const target = h(
    "label",
    { ondragover: () => hover(true), ondragleave: () => hover(false), ondrop: dropped },
    input,
    h("img", { src: "static/upload.svg", alt: "" }),
    h("div", h("span", label), detail),
  );
  const zone = { element: h("div.dropzone", target, remove, problem), file: null, set };
  const hover = (over) => target.classList.toggle("hovered", over);

  function show(file) {
    zone.file = file;
    zone.element.classList.toggle("filled", file !== null);
    remove.hidden = file === null;
    fill(problem);
    fill(detail, file ? [h("b", file.name), ` · ${bytes(file.size)}`] : hint);
  }

  function set(file) {
    const replaced = zone.file;
    show(file);
    onChange(replaced);
  }

  function chosen() {
    if (input.files.length) set(input.files[0]);
    // Emptied, so that choosing the same file again after mending it counts as a change.
    input.value = "";
  }

  function removed() {
    set(null);
    input.focus();
  }

  function dropped({ dataTransfer: { files, items } }) {
    hover(false);
    if (files.length === 1 && !items[0].webkitGetAsEntry()?.isDirectory) set(files[0]);
    else fill(problem, notice("error", ONE_FILE));
  }

  show(null);
  return zone;
}
