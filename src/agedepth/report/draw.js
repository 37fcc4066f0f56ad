// Draws the charts of plots/chart.py as SVG, at the size that they have on the screen.

const SVG = "http://www.w3.org/2000/svg";
const PIXELS_A_POINT = 4 / 3;
const LINE = 16; // the height of a line of text
const LETTER = 6.4; // the usual width of a letter
let identities = 0;

function add(parent, tag, attributes, text) {
  const node = parent.appendChild(document.createElementNS(SVG, tag));
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text) node.textContent = text;
  return node;
}

// Maps an axis to pixels; `invert` maps back.
function scaleOf(axis, from, to) {
  const [warp, unwarp] = axis.kind === "log" ? [Math.log, Math.exp] : [Number, Number];
  const start = warp(axis.start);
  const slope = (to - from) / (warp(axis.end) - start);
  const scale = (value) => from + (warp(value) - start) * slope;
  scale.invert = (pixel) => unwarp(start + (pixel - from) / slope);
  return scale;
}

// At most about `most` round values along an axis, each with its label.
function ticksOf(axis, most) {
  if (axis.kind === "hidden") return [];
  const low = Math.min(axis.start, axis.end);
  const high = Math.max(axis.start, axis.end);
  let ticks = [];
  if (axis.kind === "log") {
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
      for (const factor of high < 1e3 * low ? [1, 3] : [1]) {
        const value = Number(`${factor}e${power}`);
        ticks.push([value, String(value)]);
      }
    }
  } else {
    const rough = Math.max((high - low) / most, axis.kind === "years" ? 1 : 0);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.999 * rough);
    const decimals = Math.min(20, Math.max(0, -Math.floor(Math.log10(step) + 1e-9)));
    const first = Math.floor(low / step);
    for (let count = 0; count <= most + 2; count++) {
      const value = (first + count) * step;
      ticks.push([value, value.toFixed(decimals).replace("-", "−")]);
    }
  }
  if (axis.kind === "years") {
    // There is no year 0, so round years BCE lie one off the round astronomical years.
    ticks = ticks.map(([year]) => (year < 0 ? [year + 1, `${-year} BCE`] : [year || 1, `${year || 1} CE`]));
  }
  ticks = ticks.filter(([value]) => value >= low && value <= high);
  // One tick gives no scale.
  return ticks.length < 2 && most < 8 ? ticksOf(axis, most + 1) : ticks;
}

function pathOf(mark, x, y) {
  const close = mark.kind === "area" ? "Z" : "";
  let path = "";
  let drawing = false;
  mark.x.forEach((value, index) => {
    const known = value !== null && mark.y[index] !== null;
    if (known) path += `${drawing ? "L" : "M"}${x(value).toFixed(1)} ${y(mark.y[index]).toFixed(1)}`;
    if (known && mark.kind === "dots") path += "h0";
    if (drawing && !known) path += close;
    drawing = known && mark.kind !== "dots";
  });
  return path + (drawing ? close : "");
}

function paintOf(mark, svg) {
  const width = mark.width * PIXELS_A_POINT;
  const stroke = { stroke: mark.colour, "stroke-width": width, "stroke-linejoin": "round" };
  const fill = { fill: mark.colour, "fill-opacity": mark.opacity };
  if (mark.kind === "area") return { ...stroke, ...fill };
  if (mark.kind === "span") return fill;
  if (mark.kind === "hatch") {
    const id = `hatch-${identities++}`;
    const tile = { id, width: 7, height: 7, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
    add(add(svg, "pattern", tile), "path", { d: "M1 0V7", stroke: mark.colour });
    return { fill: `url(#${id})` };
  }
  return {
    ...stroke,
    fill: "none",
    "stroke-opacity": mark.opacity,
    "stroke-linecap": mark.kind === "dots" ? "round" : "butt",
    "stroke-dasharray": mark.dashes.map((length) => length * Math.max(width, 1)).join(" ") || "none",
  };
}

function outlineOf(mark, x, y, box) {
  if (["line", "area", "dots"].includes(mark.kind)) return pathOf(mark, x, y);
  const [left, right = left] = mark.x.length ? mark.x.map(x) : [box.left, box.right];
  const [top, bottom = top] = mark.y.length ? mark.y.map(y) : [box.top, box.bottom];
  if (mark.kind === "rule") return `M${left} ${top}L${right} ${bottom}`;
  return `M${left} ${top}H${right}V${bottom}H${left}Z`;
}

// The title and the legend lie above the axes, where they hide nothing. Returns their height.
function drawHeading(svg, chart, width) {
  let top = 0;
  const colour = chart.warning ? "#D55E00" : "#222";
  for (const line of (chart.warning || chart.title).split("\n").filter(Boolean)) {
    add(svg, "text", { x: width / 2, y: (top += LINE) - 4, "text-anchor": "middle", fill: colour }, line);
  }
  let left = Infinity;
  for (const [label, mark] of new Map(chart.marks.filter((m) => m.label).map((m) => [m.label, m]))) {
    const text = add(svg, "text", {}, label);
    const length = 39 + text.getComputedTextLength();
    if (left + length - 14 > width) [left, top] = [8, top + LINE + 2];
    const stroke = `M${left} ${top - 8}h20`;
    const thin = { line: stroke, rule: stroke, dots: `M${left + 10} ${top - 8}h0` };
    const d = thin[mark.kind] ?? `M${left} ${top - 13}h20v10h-20Z`;
    add(svg, "path", { d, ...paintOf(mark, svg) });
    text.setAttribute("x", left + 25);
    text.setAttribute("y", top - 4);
    left += length;
  }
  return top;
}

// Replaces what the figure shows. Returns the drawing, its scales and the box of its axes.
function drawChart(figure, chart, axesHeight) {
  const width = figure.clientWidth;
  const svg = figure.querySelector("svg") ?? add(figure, "svg", { role: "img", "aria-label": figure.dataset.name });
  svg.replaceChildren();
  const page = add(svg, "g", { "font-family": "Helvetica, Arial, sans-serif", "font-size": 12, fill: "#222" });
  const top = drawHeading(page, chart, width) + 8;
  const upright = ticksOf(chart.y, Math.max(4, Math.floor(axesHeight / 45)));
  const labels = Math.max(0, ...upright.map(([, label]) => label.length));
  const left = upright.length ? 30 + LETTER * Math.max(labels, 4) : 16;
  const box = { left, right: width - 22, top, bottom: top + axesHeight };
  const x = scaleOf(chart.x, box.left, box.right);
  const y = scaleOf(chart.y, box.bottom, box.top);
  svg.setAttribute("viewBox", `0 0 ${width} ${box.bottom + 42}`);

  const id = `clip-${identities++}`;
  add(add(page, "clipPath", { id }), "path", { d: outlineOf({ x: [], y: [] }, x, y, box) });
  const inside = add(page, "g", { "clip-path": `url(#${id})` });
  for (const mark of chart.marks) {
    const pointing = mark.note ? { "data-note": mark.note } : { "pointer-events": "none" };
    add(inside, "path", { d: outlineOf(mark, x, y, box), ...paintOf(mark, page), ...pointing });
  }

  let frame = upright.length ? `M${box.left} ${box.top}V${box.bottom}` : `M${box.left} ${box.bottom}`;
  frame += `H${box.right}`;
  const longest = Math.max(...ticksOf(chart.x, 10).map(([, label]) => label.length), 3);
  const room = (box.right - box.left) / (LETTER * longest + 10);
  for (const [value, label] of ticksOf(chart.x, Math.max(2, Math.min(10, room)))) {
    frame += `M${x(value)} ${box.bottom}v4`;
    add(page, "text", { class: "x", x: x(value), y: box.bottom + 17, "text-anchor": "middle" }, label);
  }
  for (const [value, label] of upright) {
    frame += `M${box.left} ${y(value)}h-4`;
    add(page, "text", { class: "y", x: box.left - 7, y: y(value) + 4, "text-anchor": "end" }, label);
  }
  add(page, "path", { d: frame, fill: "none", stroke: "#222" });
  const centred = { "text-anchor": "middle", "font-size": 13 };
  add(page, "text", { x: (box.left + box.right) / 2, y: box.bottom + 36, ...centred }, chart.x.label);
  add(page, "text", { transform: `translate(12 ${top + axesHeight / 2}) rotate(-90)`, ...centred }, chart.y.label);
  return { svg, inside, x, y, box };
}

function chartOf(figure) {
  return JSON.parse(figure.querySelector("script").textContent);
}

// Draws now, and again whenever the figure's width changes.
function keepDrawn(figure, draw) {
  let width = 0;
  const refit = () => {
    if (figure.clientWidth && figure.clientWidth !== width) draw((width = figure.clientWidth));
  };
  refit();
  addEventListener("resize", refit);
}

for (const figure of document.querySelectorAll(".panels .chart")) {
  const chart = chartOf(figure);
  keepDrawn(figure, (width) => drawChart(figure, chart, width > 500 ? 220 : 180));
}
