// Numbers, dates and names in words.

export const NONE = "–";
export const MATRIX_FORMATS = "CSV, TSV, Excel, GCT, h5ad, a GEO series, or 10x as h5 or zip";

const grouped = new Intl.NumberFormat("en");
const measured = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
  // With commas, a preview would hide that a decimal comma was misread.
  useGrouping: false,
});
const dates = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const count = (number) => grouped.format(number);

export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

/** Never rounded up, so that a level just short of the precision asked does not seem to reach it. */
export function percent(share, decimals = 1) {
  if (share == null) return NONE;
  const steps = 10 ** decimals;
  return `${(Math.floor(share * 100 * steps + 1e-9) / steps).toFixed(decimals)}%`;
}

/** Rounded as the report rounds it, for a share that is no promise. */
export const nearestPercent = (share) => (share == null ? NONE : `${(share * 100).toFixed(1)}%`);

export const score = (value) => (value == null ? NONE : value.toFixed(3));

/** An expected number of rows, which needs a decimal only while it is small. */
export const expected = (rows) => (rows < 9.95 ? rows.toFixed(1) : count(Math.round(rows)));

export const measurement = (value) => (value == null ? NONE : measured.format(value));

export const date = (iso) => dates.format(new Date(iso));

/** The registry's `user:ann`, `key:sequencer` or `local`. */
export const actor = (name) =>
  name
    .replace(/^local$/, "a local user")
    .replace(/^user:/, "")
    .replace(/^key:/, "the key ");

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB"][power]}`;
}
