// A click on a heading sorts by that column: numbers by value, then the rest by text.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const collator = new Intl.Collator(undefined, { numeric: true });
    const entries = [...body.rows].map((row) => {
      const text = row.cells[heading.cellIndex].textContent;
      return { row, text, value: parseFloat(text) };
    });
    entries.sort(
      (a, b) => isNaN(a.value) - isNaN(b.value) || sign * (a.value - b.value || collator.compare(a.text, b.text)),
    );
    body.append(...entries.map((entry) => entry.row));
  });
}
