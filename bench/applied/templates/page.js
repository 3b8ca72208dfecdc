const PALETTE = ["#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf", "#393b79"];
const UNKNOWN = "#d5d9df";
const colour = (level) => (level < 0 ? UNKNOWN : PALETTE[level] ?? `hsl(${level * 137.5} 60% ${38 + (level % 3) * 14}%)`);
const shade = (share) => `hsl(${270 - 215 * share} 70% ${28 + 24 * share}%)`;
const quantile = (values, share) => Float64Array.from(values).sort()[Math.floor(share * (values.length - 1))];

function fillLegend(legend, entries) {
  legend.replaceChildren(...entries.map(([text, fill]) => {
    const line = document.createElement("div");
    const swatch = Object.assign(document.createElement("b"), { className: "swatch" });
    swatch.style.background = fill;
    line.append(swatch, text);
    return line;
  }));
}

// Each row's colour, and the legend's entries.
function colours({ levels, values }) {
  if (levels) return [values.map(colour), levels.map((level, at) => [level, colour(at)])];
  const known = values.filter((value) => value !== null);
  const [low, high] = [quantile(known, 0.02), quantile(known, 0.98)];
  const of = (value) => (value === null ? UNKNOWN : shade(Math.min(Math.max((value - low) / (high - low || 1), 0), 1)));
  return [values.map(of), [1, 0.75, 0.5, 0.25, 0].map((share) => [+(low + share * (high - low)).toPrecision(3), shade(share)])];
}

const map = document.getElementById("map");
const spots = (() => {
  const axes = [map.width, map.height].map((size, axis) => {
    const values = DRAWN.points.map((point) => point[axis]);
    const [low, high] = [quantile(values, 0), quantile(values, 1)];
    return (value) => 40 + ((value - low) / (high - low || 1)) * (size - 80);
  });
  return DRAWN.points.map((point) => point.map((value, axis) => axes[axis](value)));
})();
const nearest = (rows, x, y) => {
  const distance = (row) => Math.hypot(spots[row][0] - x, spots[row][1] - y);
  return rows.reduce((best, row) => (distance(row) < distance(best) ? row : best));
};

function drawMap(colouring) {
  const pen = map.getContext("2d");
  const [fills, entries] = colours(colouring);
  const radius = Math.min(Math.max(220 / Math.sqrt(spots.length), 2.5), 9);
  pen.clearRect(0, 0, map.width, map.height);
  spots.forEach(([x, y], row) => {
    pen.fillStyle = fills[row];
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  });
  Object.assign(pen, { font: "bold 34px system-ui", textAlign: "center", textBaseline: "middle", lineWidth: 8, lineJoin: "round", strokeStyle: "white", fillStyle: "black" });
  const { levels, values } = colouring.name.startsWith("alternative_") && colouring.levels ? colouring : DRAWN.colourings[0];
  levels.forEach((level, at) => {
    const rows = [...values.keys()].filter((row) => values[row] === at);
    if (!rows.length) return;
    // On one of its rows, since the middle of a cluster in two pieces may be empty.
    const spot = spots[nearest(rows, ...[0, 1].map((axis) => quantile(rows.map((row) => spots[row][axis]), 0.5)))];
    pen.strokeText(level, ...spot);
    pen.fillText(level, ...spot);
  });
  fillLegend(document.getElementById("legend"), fills.includes(UNKNOWN) ? [...entries, ["not known", UNKNOWN]] : entries);
}

function drawSurvival(canvas, curves) {
  const pen = canvas.getContext("2d");
  const last = Math.max(...curves.map(([, times]) => times.at(-1)));
  const x = (time) => 110 + (time / last) * (canvas.width - 160);
  const y = (share) => 30 + (1 - share) * (canvas.height - 130);
  Object.assign(pen, { font: "24px system-ui", textAlign: "center", textBaseline: "middle", fillStyle: "#5d6776", lineWidth: 4 });
  for (const share of [0, 0.25, 0.5, 0.75, 1]) {
    pen.fillText(`${100 * share}%`, 60, y(share));
    pen.fillRect(x(0), y(share), x(last) - x(0), 0.4);
  }
  const power = 10 ** Math.floor(Math.log10(last));
  const step = power * (last / power < 2 ? 0.25 : last / power < 5 ? 0.5 : 1);
  for (let tick = 0; tick * step <= last; tick++) pen.fillText(+(tick * step).toPrecision(4), x(tick * step), y(0) + 28);
  pen.fillText("Time, and the share of each cluster still without the event", canvas.width / 2, y(0) + 72);
  for (const [cluster, times, shares] of curves) {
    pen.strokeStyle = colour(cluster);
    pen.beginPath();
    pen.moveTo(x(0), y(1));
    times.forEach((time, at) => {
      pen.lineTo(x(time), y(shares[at - 1] ?? 1));
      pen.lineTo(x(time), y(shares[at]));
    });
    pen.stroke();
  }
  fillLegend(canvas.nextElementSibling, curves.map(([cluster]) => [`Cluster ${cluster}`, colour(cluster)]));
}

const choice = document.getElementById("colouring");
choice.append(...DRAWN.colourings.map(({ name }) => new Option(name)));
choice.onchange = () => drawMap(DRAWN.colourings[choice.selectedIndex]);
choice.onchange();
map.onmousemove = ({ offsetX, offsetY }) => {
  const scale = map.width / map.clientWidth;
  const row = nearest([...spots.keys()], offsetX * scale, offsetY * scale);
  const { levels, values } = DRAWN.colourings[0];
  map.title = `${DRAWN.ids[row]}: cluster ${levels[values[row]]}`;
};
document.querySelectorAll("canvas.survival").forEach((canvas, at) => drawSurvival(canvas, DRAWN.survival[at]));
document.querySelectorAll("[data-colour]").forEach((swatch) => (swatch.style.background = colour(+swatch.dataset.colour)));
