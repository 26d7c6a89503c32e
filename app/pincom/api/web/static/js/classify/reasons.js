// The reasons for withholding a call, in a word and in a sentence.

import { percent } from "../format.js";

export const REASONS = {
  below_precision: {
    label: "Below precision",
    why: (level, asked) =>
      `Calls like this one can be promised a precision of ${percent(level)}, and you asked for ` +
      `${percent(asked, 0)}.`,
  },
  unlike_training: {
    label: "Unlike training",
    why: () =>
      "It is unlike the training rows of its class, so it may belong to no class that the model " +
      "knows. It is withheld at every precision.",
  },
  like_unlabelled: {
    label: "Like unlabelled",
    why: () =>
      "It is much more like the training rows that had no label than like its class, so it " +
      "probably belongs to no class that the model knows. It is withheld at every precision.",
  },
  untrained_class: {
    label: "Untrained class",
    why: () =>
      "It is one of a group of rows in this study that fits no class that the model knows. It is " +
      "withheld at every precision.",
  },
  too_many_missing: {
    label: "Too many gaps",
    why: () => "Too many of the model’s features are missing from it for any call.",
  },
  no_values: {
    label: "No values",
    why: () => "Its values are all missing or all alike, so there is nothing to classify.",
  },
};
