// The track and the chosen names live in the history's state, so that after Back the lists and the tables agree.
const articles = [...document.querySelectorAll("article")];
const quoted = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);
const state = () => history.state ?? window.lastState ?? { track: 0, hidden: {} };

function show() {
  const { track, hidden } = (window.lastState = state());
  articles.forEach((article, number) => (article.hidden = number !== track));
  for (const tab of document.querySelectorAll("[data-track]")) tab.ariaPressed = Number(tab.dataset.track) === track;
  const article = articles[track];
  const off = { method: hidden[`${track} method`] ?? [], dataset: hidden[`${track} dataset`] ?? [] };
  const isOff = (element) => off.method.includes(element.dataset.method) || off.dataset.includes(element.dataset.dataset);

  let options = "";
  for (const chooser of article.querySelectorAll(".chooser")) {
    const { kind } = chooser.dataset;
    const boxes = [...chooser.querySelectorAll("input")];
    for (const box of boxes) box.checked = !off[kind].includes(box.value);
    const chosen = boxes.filter((box) => box.checked);
    chooser.querySelector("span").textContent = `${chosen.length} of ${boxes.length}`;
    const names = [...new Set(chosen.map((box) => box.dataset.name))];
    if (off[kind].length && names.length) options += ` --${kind}s ${quoted(names.join(","))}`;
  }
  for (const code of article.querySelectorAll("[data-command]")) code.textContent = code.dataset.command + options;
  for (const notice of article.querySelectorAll(".narrowed")) notice.hidden = !off.method.length && !off.dataset.length;
  for (const figure of article.querySelectorAll("figure")) figure.hidden = isOff(figure);
  for (const table of article.querySelectorAll("table")) {
    const columns = [...table.rows[0].cells].map(isOff);
    for (const row of table.rows) {
      row.hidden = [...row.querySelectorAll("td:not(.figure)")].some(isOff);
      for (const cell of row.cells) cell.hidden = columns[cell.cellIndex];
    }
  }
}

function choose(chooser) {
  const { track, hidden } = state();
  const unchecked = [...chooser.querySelectorAll("input:not(:checked)")].map((box) => box.value);
  history.replaceState({ track, hidden: { ...hidden, [`${track} ${chooser.dataset.kind}`]: unchecked } }, "");
  show();
}

document.addEventListener("change", (event) => choose(event.target.closest(".chooser")));
document.addEventListener("click", ({ target }) => {
  const chooser = target.closest(".chooser");
  for (const other of document.querySelectorAll(".chooser[open]")) other.open = other === chooser;
  if ("all" in target.dataset) {
    for (const box of chooser.querySelectorAll("input")) box.checked = Boolean(target.dataset.all);
    choose(chooser);
  } else if ("track" in target.dataset) {
    history.pushState({ ...state(), track: Number(target.dataset.track) }, "");
    show();
  }
});
// A link to a section makes an entry that has no state yet.
addEventListener("popstate", () => (history.replaceState(state(), ""), show()));
addEventListener("pageshow", () => (history.replaceState(state(), ""), show()));
