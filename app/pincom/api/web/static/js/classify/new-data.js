// A file to predict on, with the options for reading it.

import { PREDICTING } from "../fields.js";
import { dropzone } from "../widgets/dropzone.js";
import { folded, optionsGrid } from "../widgets/options.js";

export function newData(label, hint, onChange) {
  const grid = optionsGrid(PREDICTING, onChange);
  const zone = dropzone({
    label,
    hint,
    onChange(replaced) {
      // An override that suited the last file could let a fault in this one pass unseen.
      if (replaced) grid.reset();
      onChange();
    },
  });
  return {
    zone: zone.element,
    options: folded("Reading options", grid.element),
    /** The form's fields, or null while there is no file. */
    fields: () => zone.file && { matrix: zone.file, ...grid.values() },
    setPlain(file) {
      grid.reset();
      zone.set(file);
    },
  };
}
