// A first click on a heading puts the best first. Cells with no figure go last in either direction.
function sortBy(heading) {
  const reversed = heading.dataset.order === "first";
  for (const other of heading.parentNode.cells) delete other.dataset.order;
  heading.dataset.order = reversed ? "last" : "first";
  const sign = reversed ? -1 : 1;
  const compare = (one, two) => {
    if (!heading.matches(".figure")) return sign * one.textContent.localeCompare(two.textContent, "en", { numeric: true });
    const [a, b] = [one, two].map((cell) => parseFloat(cell.dataset.merit));
    return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : sign * (b - a);
  };
  const body = heading.closest("table").tBodies[0];
  body.append(...[...body.rows].sort((one, two) => compare(one.cells[heading.cellIndex], two.cells[heading.cellIndex])));
}

// Strings become text nodes, so no name or message is ever read as markup.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function openCell(cell) {
  const { method, dataset } = cell.dataset;
  const facts = JSON.parse(cell.closest("article").querySelector("script").textContent)[method][dataset];
  const parts = [element("h2", `${method} on ${dataset}`)];
  if (facts) {
    const lines = facts.seeds.map((line, at) => element("tr", ...line.map((text) => element(at ? "td" : "th", text))));
    parts.push(element("table", ...lines), element("p", `Settings: ${facts.settings}`));
    parts.push(element("p", `Data: ${facts.data}`), element("p", `Machine: ${facts.machine}`));
    parts.push(...facts.warnings.map((text) => Object.assign(element("p", text), { className: "alert" })));
    parts.push(element("p", "Repeat it: ", element("code", facts.command)));
  } else {
    parts.push(element("p", "These results hold no current run of this method on these data. It was not run, or only at an earlier revision."));
  }
  document.querySelector("dialog div").replaceChildren(...parts);
  document.querySelector("dialog").showModal();
}

document.addEventListener("click", ({ target }) => {
  const cell = target.closest("article th, article td.figure[data-method]");
  if (cell) (cell.tagName === "TH" ? sortBy : openCell)(cell);
});
