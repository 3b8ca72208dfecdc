// Show only the methods and data sets whose names hold one of the typed words.
document.querySelector("search").addEventListener("input", () => {
  const wanted = (kind, name) => {
    const words = document.getElementById(kind).value.toLowerCase().split(/[\s,]+/).filter(Boolean);
    return !words.length || words.some((word) => name.toLowerCase().includes(word));
  };
  for (const part of document.querySelectorAll(".part")) part.hidden = !wanted("data", part.dataset.set);
  for (const table of document.querySelectorAll("table")) {
    const naming = [...table.querySelectorAll("th[data-lists]")];
    for (const row of table.tBodies[0].rows) {
      row.hidden = !naming.every((th) => wanted(th.dataset.lists, row.cells[th.cellIndex].textContent));
    }
    for (const th of table.querySelectorAll("th[data-set]")) {
      const hidden = !wanted("data", th.dataset.set);
      for (const row of table.rows) row.cells[th.cellIndex].hidden = hidden;
    }
  }
});
