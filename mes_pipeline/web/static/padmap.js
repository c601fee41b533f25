// The pad map: a panel to scale, each pad coloured by its volume. Plain canvas, since a panel can hold 50,000 pads.
// The scale is the same on every map, and runs from orange to blue so that it needs no red-green vision.
const STOPS = [[50, [255, 110, 30]], [75, [250, 200, 110]], [100, [150, 178, 180]], [125, [110, 170, 255]], [150, [150, 110, 255]]];
const MARGIN = 14;
const MOST_LABELS = 8;

function shade(volume) {
  if (volume === null) return "#4b5861";
  const value = Math.min(Math.max(volume, STOPS[0][0]), STOPS.at(-1)[0]);
  const upper = Math.max(STOPS.findIndex(([at]) => at >= value), 1);
  const [[from, low], [to, high]] = [STOPS[upper - 1], STOPS[upper]];
  return `rgb(${low.map((part, n) => Math.round(part + ((high[n] - part) * (value - from)) / (to - from)))})`;
}

function extent(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  return [low, Math.max(values.reduce((a, b) => Math.max(a, b)) - low, 1)];
}

// Returns where each pad lies on the canvas.
function paint(canvas, pads) {
  const [[left, across], [bottom, up]] = [extent(pads.x_mm), extent(pads.y_mm)];
  const width = canvas.clientWidth;
  const scale = Math.min((width - 2 * MARGIN) / across, Number(canvas.dataset.height) / up);
  const height = Math.max(up * scale + 2 * MARGIN, 110);
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const x = pads.x_mm.map((mm) => width / 2 + (mm - left - across / 2) * scale);
  const y = pads.y_mm.map((mm) => height / 2 - (mm - bottom - up / 2) * scale);
  const size = Math.min(Math.max(Math.sqrt((across * up * scale ** 2) / x.length) / 3.2, 2), 8);
  const dot = (n) => {
    pen.fillStyle = shade(pads.volume_pct[n]);
    pen.fillRect(x[n] - size / 2, y[n] - size / 2, size, size);
  };
  const own = canvas.dataset.position;
  const strength = (n) => (own && pads.position[n] !== null && pads.position[n] !== Number(own) ? 0.35 : 1);
  const called = [];
  x.forEach((_, n) => {
    pen.globalAlpha = strength(n);
    dot(n);
    if (pads.result[n] && pads.result[n] !== "pass") called.push(n);
  });
  pen.font = `600 12px ${getComputedStyle(canvas).fontFamily}`;
  pen.lineJoin = "round";
  for (const n of called) {
    pen.globalAlpha = Math.max(strength(n), 0.6);
    dot(n);
    [pen.strokeStyle, pen.lineWidth] = ["#fff", 1.5];
    pen.beginPath();
    if (pads.result[n] === "warn") pen.arc(x[n], y[n], size + 3, 0, 2 * Math.PI);
    else pen.rect(x[n] - size - 2, y[n] - size - 2, 2 * size + 4, 2 * size + 4);
    pen.stroke();
    if (called.length > MOST_LABELS) continue;
    const side = x[n] > width * 0.75 ? -1 : 1;
    const label = [`${pads.component[n] ?? ""} ${pads.volume_pct[n] ?? "–"}%`, x[n] + side * (size + 8), y[n] + 4];
    [pen.textAlign, pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [side > 0 ? "left" : "right", "#0d171d", "#fff", 5];
    pen.strokeText(...label);
    pen.fillText(...label);
  }
  return { x, y };
}

function paintScale(canvas) {
  const pen = canvas.getContext("2d");
  for (let n = 0; n < canvas.width; n++) {
    pen.fillStyle = shade(STOPS[0][0] + ((STOPS.at(-1)[0] - STOPS[0][0]) * n) / canvas.width);
    pen.fillRect(n, 0, 1, canvas.height);
  }
}

async function show(figure) {
  const [canvas, scale] = figure.querySelectorAll("canvas");
  const readout = figure.querySelector("output");
  const pads = await fetch(figure.dataset.padmap, { redirect: "error" }).then((answer) => answer.json()).catch(() => null);
  if (!pads?.x_mm.length) {
    canvas.hidden = scale.parentElement.hidden = true;
    readout.textContent = pads ? "No map: this report gives no pad positions." : "The map did not load. Reload the page.";
    return;
  }
  paintScale(scale);
  let placed = paint(canvas, pads);
  addEventListener("resize", () => (placed = paint(canvas, pads)));
  const point = ({ offsetX, offsetY }) => {
    let [nearest, least] = [null, 14 ** 2];
    placed.x.forEach((x, n) => {
      const distance = (x - offsetX) ** 2 + (placed.y[n] - offsetY) ** 2;
      if (distance < least) [nearest, least] = [n, distance];
    });
    canvas.style.cursor = nearest === null ? "" : "pointer";
    if (nearest === null) return null;
    const of = (column, before = "", after = "") => (pads[column][nearest] === null ? null : before + pads[column][nearest] + after);
    const words = [of("component"), of("pad", "pad "), of("position", "board "), of("volume_pct", "volume ", "%"), of("result")];
    const link = Object.assign(document.createElement("a"), { textContent: words.filter(Boolean).join(" · ") });
    link.href = `${figure.dataset.raw}?line=${pads.file_line[nearest]}`;
    readout.replaceChildren(link);
    return link;
  };
  canvas.addEventListener("pointermove", point);
  // A finger has no hover, so a tap only names the pad, and the name is the link.
  canvas.addEventListener("pointerup", (event) => {
    const link = point(event);
    if (event.pointerType === "mouse" && event.button === 0) link?.click();
  });
  figure.dataset.drawn = pads.x_mm.length;
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    show(target);
  }
}, { rootMargin: "600px" });
document.querySelectorAll("[data-padmap]").forEach((figure) => watcher.observe(figure));
