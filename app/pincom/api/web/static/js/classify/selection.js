// Which rows to show, in which order. Rows are numbers into the sweep's columns, so a move of the
// slider costs one pass over an array that is already sorted.

const collator = new Intl.Collator("en", { numeric: true });

export function rowSelector(sweep) {
  const inFileOrder = Uint32Array.from(sweep.id.keys());
  const searched = [sweep.id, sweep.predicted_class, sweep.mapped_id].filter(Boolean);
  const ranksByColumn = new Map();
  let sorted = { column: null, descending: false, order: inFileOrder };
  let texts = null;

  function orderBy(column, descending) {
    if (column === null) return inFileOrder;
    if (column !== sorted.column || descending !== sorted.descending) {
      if (!ranksByColumn.has(column)) ranksByColumn.set(column, ranks(column));
      const [rank, sign] = [ranksByColumn.get(column), descending ? -1 : 1];
      sorted = {
        column,
        descending,
        order: inFileOrder.toSorted((a, b) => sign * (rank[a] - rank[b])),
      };
    }
    return sorted.order;
  }

  /** `column` is one of the sweep's arrays, or null; `status` is all, accepted or withheld. */
  return function select({ column, descending, search, status, className }, { levels, precision }) {
    const needle = search.trim().toLowerCase();
    if (needle)
      texts ??= sweep.id.map((_, row) =>
        searched
          .map((one) => one[row])
          .join("\n")
          .toLowerCase(),
      );
    return orderBy(column, descending).filter(
      (row) =>
        (status === "all" || levels[row] >= precision === (status === "accepted")) &&
        (className === null || sweep.predicted_class[row] === className) &&
        (!needle || texts[row].includes(needle)),
    );
  };
}

/** Numbers that sort as the column does, with empty cells lowest. */
function ranks(column) {
  if (!column.some((cell) => typeof cell === "string")) return column.map((cell) => cell ?? -1);
  const distinct = [...new Set(column)].filter((cell) => cell !== null).sort(collator.compare);
  const places = new Map(distinct.map((text, place) => [text, place]));
  return column.map((text) => places.get(text) ?? -1);
}
