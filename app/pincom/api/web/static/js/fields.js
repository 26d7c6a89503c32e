// The API's options in a biologist's words. Names and values are those of its form fields.

const ORIENTATION = {
  name: "transpose",
  label: "Classify the file’s",
  choices: [
    ["", "rows or columns, as detected"],
    ["false", "rows"],
    ["true", "columns"],
  ],
};

// For where there is no slider.
export const PRECISION = {
  name: "precision",
  label: "Precision",
  choices: [99, 95, 90, 80, 70, 60, 50].map((asked) => [asked / 100, `${asked}%`]),
  chosen: "0.9",
};

export const READING = [
  { name: "id_column", label: "Column of ids", placeholder: "id, or the first" },
  { name: "ignore_columns", label: "Columns to ignore", placeholder: "names, with commas" },
  { name: "sheet", label: "Worksheet", placeholder: "the largest" },
  { name: "layer", label: "h5ad layer", placeholder: "X, raw or a layer" },
  {
    name: "collapse",
    label: "Merge repeated genes",
    choices: [
      ["", "do not merge"],
      ["max-mean", "keep the highest probe"],
      ["mean", "take the mean"],
      ["sum", "take the sum"],
    ],
  },
  { name: "id_map", label: "Id map (probes to genes)", type: "file" },
  { name: "id_map_column", label: "Column of new ids" },
  { name: "decimal_comma", label: "Commas are decimal points", type: "checkbox" },
];

export const PREDICTING = [
  ORIENTATION,
  ...READING,
  { name: "allow_other_scale", label: "Allow another scale", type: "checkbox" },
  { name: "rows_alone", label: "Score each row by itself", type: "checkbox" },
  { name: "align_cohort", label: "Align cohort", type: "checkbox" },
];

export const LABELS = { name: "labels", label: "Labels", type: "file" };

// Inspection supplies the choices of these.
export const LABELLING = [
  ORIENTATION,
  { name: "label_column", label: "Classes are in", choices: [["", "as detected"]] },
  { name: "group_column", label: "Keep together (patient, batch)", choices: [["", "as detected"]] },
  { name: "no_groups", label: "Keep no rows together", type: "checkbox" },
  { name: "keep_columns", label: "Also learn from", placeholder: "columns such as age" },
  { name: "keep_labels", label: "Labels that are classes", placeholder: "such as None" },
];

export const GENE_SETS = [
  {
    name: "min_set_size",
    label: "Smallest gene set",
    type: "number",
    min: 1,
    placeholder: "genes",
  },
  { name: "max_set_size", label: "Largest gene set", type: "number", min: 1, placeholder: "genes" },
  {
    name: "aspect",
    label: "Branch of the Gene Ontology",
    choices: [
      ["", "all"],
      ["P", "process"],
      ["F", "function"],
      ["C", "component"],
    ],
  },
];

export const CHOSEN_SETS = { name: "sets", label: "Only these gene sets" };

export const METHOD = [
  {
    name: "preset",
    label: "Method",
    choices: [
      ["", "default"],
      ["paper", "the paper’s five members"],
    ],
  },
  {
    name: "normalise",
    label: "Normalise each row",
    choices: [
      ["", "automatically"],
      ["none", "not at all"],
      ["log2", "log2"],
      ["cpm", "log counts per million"],
      ["zscore", "z-score"],
      ["rank", "ranks"],
      ["unit", "unit length"],
    ],
  },
  {
    name: "unlabelled",
    label: "Use unlabelled rows",
    choices: [
      ["", "as background, never called"],
      ["reference", "as reference only"],
      ["ignore", "not at all"],
    ],
  },
  {
    name: "select_features",
    label: "Features to keep",
    type: "number",
    min: 1,
    placeholder: "all",
  },
  { name: "members", label: "Members", placeholder: "such as lda, rf, svm" },
  { name: "seed", label: "Random seed", type: "number", min: 0, placeholder: "0" },
];
