// A header sorts its table: up, down, then back to the declared order. Entries without a value stay last.
for (const table of document.querySelectorAll(".sheet table")) {
  const body = table.tBodies[0];
  const declared = [...body.rows];
  const headers = [...table.querySelector(".titles").cells];
  headers.forEach((header, column) => {
    const sort = () => {
      const next = { ascending: "descending", descending: null }[header.ariaSort];
      const direction = next === undefined ? "ascending" : next;
      const sign = direction === "ascending" ? 1 : -1;
      const compare = (first, second) => {
        const [a, b] = [first.cells[column], second.cells[column]];
        const [x, y] = [a.dataset.value, b.dataset.value];
        if (x !== undefined && y !== undefined) return sign * (x - y);
        if (x !== y) return x === undefined ? 1 : -1;
        return sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      };
      for (const other of headers) other.ariaSort = other === header ? direction : null;
      body.append(...(direction ? [...declared].sort(compare) : declared));
    };
    header.tabIndex = 0;
    header.addEventListener("click", sort);
    header.addEventListener("keydown", (event) => event.key === "Enter" && sort());
  });
}
