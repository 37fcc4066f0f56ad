// The main figure: zooming, moving, and the age at the pointer. Also the page's buttons.

const MOST_ZOOM = 200;
const ZOOM_STEP = 2;
const TAP_SLACK = 6; // pixels that a pointer may stray before it drags

const figure = document.querySelector("#main .chart");
const whole = chartOf(figure);
const readings = whole.readings;
const pointers = new Map();
let view = { size: 1, x: 0, y: 0 }; // the part shown, in shares of the whole, from the lower left
let drawn, chosen, cursor;
let strayed = 0;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const shareOf = (axis, value) => (value - axis.start) / (axis.end - axis.start);

function partOf(axis, from) {
  const length = axis.end - axis.start;
  return { ...axis, start: axis.start + from * length, end: axis.start + (from + view.size) * length };
}

function redraw() {
  const shown = { ...whole, x: partOf(whole.x, view.x), y: partOf(whole.y, view.y) };
  drawn = drawChart(figure, shown, clamp(0.72 * figure.clientWidth, 340, 520));
  cursor = add(drawn.inside, "g", { stroke: "#D55E00", "pointer-events": "none" });
  figure.classList.toggle("zoomed", view.size < 1);
  markChosen();
}

function markChosen() {
  cursor.replaceChildren();
  if (!chosen) return;
  const { x, y, box } = drawn;
  add(cursor, "path", { d: `M${box.left} ${y(chosen.y)}H${box.right}`, "stroke-width": 0.6 });
  add(cursor, "path", { d: `M${x(chosen.low)} ${y(chosen.y)}H${x(chosen.high)}`, "stroke-width": 3 });
  add(cursor, "circle", { cx: x(chosen.x), cy: y(chosen.y), r: 3.5, fill: "#fff", "stroke-width": 2 });
}

function choose(reading, note = "") {
  chosen = reading;
  document.getElementById("reading").textContent = `${reading.text}\n${note}`.trim();
  markChosen();
}

// The nearest worked-out depth, so that no age is made up here. The two sides of a hiatus share a
// depth, and the side of the pointer decides between them.
function readingAt(pixel) {
  const below = readings.findIndex((reading) => drawn.y(reading.y) >= pixel);
  if (below <= 0) return readings.at(below);
  const [upper, lower] = [readings[below - 1], readings[below]];
  return pixel - drawn.y(upper.y) < drawn.y(lower.y) - pixel ? upper : lower;
}

function placeOf(event) {
  const frame = drawn.svg.getBoundingClientRect();
  const ratio = drawn.svg.viewBox.baseVal.width / frame.width;
  return { x: (event.clientX - frame.left) * ratio, y: (event.clientY - frame.top) * ratio };
}

function isInside({ x, y }) {
  const { left, right, top, bottom } = drawn.box;
  return x >= left && x <= right && y >= top && y <= bottom;
}

function read(event) {
  if (!isInside(placeOf(event))) return;
  const under = document.elementFromPoint(event.clientX, event.clientY);
  choose(readingAt(placeOf(event).y), under?.dataset.note);
}

function show(size, x, y) {
  view = { size, x: clamp(x, 0, 1 - size), y: clamp(y, 0, 1 - size) };
  redraw();
}

const sizeAfter = (zoom) => clamp(view.size / zoom, 1 / MOST_ZOOM, 1);

// Zooms, and brings what lay at one place to another.
function move(from, to, zoom) {
  const { left, right, top, bottom } = drawn.box;
  const size = sizeAfter(zoom);
  const x = view.x + (view.size * (from.x - left) - size * (to.x - left)) / (right - left);
  const y = view.y + (view.size * (bottom - from.y) - size * (bottom - to.y)) / (bottom - top);
  show(size, x, y);
}

// Buttons and keys zoom onto the curve, which the middle of the axes may well miss.
function zoomOnCurve(zoom) {
  const visible = chosen && isInside({ x: drawn.box.left, y: drawn.y(chosen.y) });
  centreOn(visible ? chosen : readingAt((drawn.box.top + drawn.box.bottom) / 2), sizeAfter(zoom));
}

function centreOn(reading, size) {
  show(size, shareOf(whole.x, reading.x) - size / 2, shareOf(whole.y, reading.y) - size / 2);
}

function step(count) {
  choose(readings[clamp(readings.indexOf(chosen) + count, 0, readings.length - 1)]);
  if (!isInside({ x: drawn.x(chosen.x), y: drawn.y(chosen.y) })) centreOn(chosen, view.size);
}

// The middle of one or two pointers, and how far apart they are.
function grip() {
  const [a, b = a] = pointers.values();
  return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
}

const reset = () => show(1, 0, 0);
const KEYS = {
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  "+": () => zoomOnCurve(ZOOM_STEP),
  "-": () => zoomOnCurve(1 / ZOOM_STEP),
  Escape: reset,
};

figure.tabIndex = 0;
figure.addEventListener("pointerdown", (event) => {
  if (event.button) return;
  figure.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, placeOf(event));
  strayed = pointers.size > 1 ? Infinity : 0;
});
figure.addEventListener("pointermove", (event) => {
  if (!pointers.has(event.pointerId)) return read(event);
  const before = grip();
  pointers.set(event.pointerId, placeOf(event));
  const after = grip();
  strayed += Math.hypot(after.x - before.x, after.y - before.y);
  if (pointers.size === 1 && view.size === 1) read(event);
  else if (strayed > TAP_SLACK) move(before, after, after.spread / before.spread);
});
figure.addEventListener("pointerup", (event) => {
  if (pointers.delete(event.pointerId) && strayed <= TAP_SLACK) read(event);
});
figure.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
figure.addEventListener("dblclick", reset);
figure.addEventListener("wheel", (event) => {
  const place = placeOf(event);
  if (!isInside(place) || (view.size === 1 && event.deltaY >= 0)) return; // The page scrolls on.
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? LINE : 1);
  move(place, place, Math.exp(-clamp(pixels, -300, 300) / 300));
}, { passive: false });
figure.addEventListener("keydown", (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
});

function saveFigure() {
  cursor.replaceChildren();
  const text = new XMLSerializer().serializeToString(drawn.svg);
  markChosen();
  const href = URL.createObjectURL(new Blob([text], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), { href, download: "age-depth.svg" }).click();
}

// Selecting works on any page, even where the browser withholds the clipboard.
function copyMethods(event) {
  getSelection().selectAllChildren(document.getElementById("methods"));
  event.target.textContent = document.execCommand("copy") ? "Copied" : "Selected: now copy it";
}

const BUTTONS = { "zoom-in": KEYS["+"], "zoom-out": KEYS["-"], reset, save: saveFigure, copy: copyMethods };
for (const [id, action] of Object.entries(BUTTONS)) document.getElementById(id).addEventListener("click", action);
keepDrawn(figure, redraw);
