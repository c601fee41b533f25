// Draws each <div data-chart="kind"> from the JSON inside it. Every number comes from the server.
const style = getComputedStyle(document.documentElement);
const colour = (name) => style.getPropertyValue(`--${name}`).trim();
const short = (value) => Number(value.toPrecision(6)).toString();
const clipped = (text, room) => ([...text].length > room ? `${[...text].slice(0, Math.max(room - 1, 1)).join("")}…` : text);
const SHAPES = ["circle", "rect", "triangle", "rectRot", "crossRot"];

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: colour("muted") });
Chart.defaults.borderColor = colour("line");
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Chart.defaults.plugins.legend.display = false;
Chart.defaults.plugins.tooltip.displayColors = false;

const title = (text) => ({ display: Boolean(text), text });
const percent = { callback: (value) => `${short(value)}%` };
const line = (name, more) => ({ borderColor: colour(name), backgroundColor: colour(name), borderWidth: 2, ...more });

// Labelled lines across a chart: limits, and the centre line.
function rules(axis, marks) {
  return {
    id: "rules",
    afterDatasetsDraw({ ctx, chartArea: area, scales }) {
      ctx.save();
      ctx.font = `12px ${Chart.defaults.font.family}`;
      let taken = Infinity;
      for (const mark of [...marks].sort((a, b) => a.value - b.value)) {
        const at = Math.round(scales[axis].getPixelForValue(mark.value)) + 0.5;
        const text = `${mark.label} ${Number(mark.value.toPrecision(5))}`;
        ctx.strokeStyle = ctx.fillStyle = colour(mark.tone);
        ctx.setLineDash(mark.dashed ? [6, 4] : []);
        ctx.beginPath();
        ctx.textBaseline = "middle";
        if (axis === "y") {
          ctx.moveTo(area.left, at);
          ctx.lineTo(area.right, at);
          taken = Math.min(at, taken - 13); // Labels of lines that lie close together must not overlap.
          ctx.fillText(text, area.right + 6, taken);
        } else {
          ctx.moveTo(at, area.top);
          ctx.lineTo(at, area.bottom);
          ctx.textAlign = "center";
          ctx.fillText(text, at, area.top - 9);
        }
        ctx.stroke();
      }
      ctx.restore();
    },
  };
}

function spanning(values) {
  const [low, high] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const margin = (high - low) / 25;
  return { suggestedMin: low - margin, suggestedMax: high + margin };
}

const KINDS = {
  trend: ({ labels, series, label }) => ({
    type: "line",
    data: {
      labels,
      datasets: series.map(({ name, values }, n) =>
        line(`series-${(n % 6) + 1}`, { label: name, data: values, pointStyle: SHAPES[n % 5], pointRadius: 4 }),
      ),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: { x: { offset: true, grid: { display: false } }, y: { title: title(label), ticks: percent, suggestedMax: 100 } },
      plugins: {
        legend: { display: true, position: "bottom", labels: { usePointStyle: true, boxHeight: 8 } },
        tooltip: { callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${raw?.toFixed(1) ?? "–"}%` } },
      },
    },
  }),

  pareto: ({ labels, counts, cumulative }) => ({
    type: "bar",
    data: {
      labels,
      datasets: [
        line("series-3", { type: "line", label: "Cumulative %", data: cumulative, yAxisID: "share" }),
        { label: "Count", data: counts, backgroundColor: colour("series-1"), maxBarThickness: 48 },
      ],
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          grid: { display: false },
          ticks: {
            autoSkip: false, maxRotation: 0,
            callback(n) { return labels[n].map((text) => clipped(text, (this.chart.width - 120) / labels.length / 6)); },
          },
        },
        y: { title: title("Count"), ticks: { precision: 0 } },
        share: { position: "right", min: 0, max: 100, ticks: percent, grid: { display: false }, title: title("Cumulative") },
      },
      plugins: { tooltip: { callbacks: { title: ([{ dataIndex: n }]) => labels[n].join(" ") } } },
    },
  }),

  histogram: ({ edges, counts, marks, label }) => ({
    type: "bar",
    data: {
      datasets: [{
        data: counts.map((y, n) => ({ x: (edges[n] + edges[n + 1]) / 2, y })),
        backgroundColor: colour("series-1"), barPercentage: 0.94, categoryPercentage: 1,
      }],
    },
    options: {
      layout: { padding: { top: 20, right: 30 } },
      scales: {
        x: { type: "linear", offset: false, title: title(label), grid: { display: false }, ...spanning([...edges, ...marks.map((mark) => mark.value)]) },
        y: { title: title("Count"), ticks: { precision: 0 } },
      },
      plugins: { tooltip: { callbacks: { title: ([{ dataIndex: n }]) => `${short(edges[n])} to ${short(edges[n + 1])}` } } },
    },
    plugins: [rules("x", marks)],
  }),

  control: ({ points, marks: own, limits, label }) => {
    // A limit that lies far from the points would flatten them.
    const { suggestedMin: low, suggestedMax: high } = spanning([...points, ...own].map((one) => one.value));
    const marks = [...own, ...limits.filter(({ value }) => value > low - (high - low) / 2 && value < high + (high - low) / 2)];
    const by = (signal, calm) => points.map((point) => (point.signal ? signal : calm));
    const colours = by(colour("fail"), colour("series-1"));
    return {
      type: "line",
      data: {
        labels: points.map((point) => point.time.split(" ")),
        datasets: [line("series-1", {
          data: points.map((point) => point.value), borderWidth: 1.2, pointHoverRadius: 7,
          pointStyle: by("triangle", "circle"), pointRadius: by(5, points.length > 400 ? 0 : 2.5),
          pointBackgroundColor: colours, pointBorderColor: colours,
        })],
      },
      options: {
        layout: { padding: { right: 104, top: 8 } },
        interaction: { mode: "index", intersect: false },
        onClick: (_, [hit]) => hit && location.assign(points[hit.index].url),
        scales: {
          x: { grid: { display: false }, ticks: { autoSkipPadding: 48, maxRotation: 0 } },
          y: { title: title(label), ...spanning([...points, ...marks].map((one) => one.value)) },
        },
        plugins: {
          tooltip: {
            callbacks: {
              title: ([{ dataIndex: n }]) => points[n].time,
              label: ({ raw }) => short(raw),
              footer: ([{ dataIndex: n }]) => [points[n].name, points[n].signal].filter(Boolean),
            },
          },
        },
      },
      plugins: [rules("y", marks)],
    };
  },
};

for (const box of document.querySelectorAll("[data-chart]")) {
  new Chart(box.querySelector("canvas"), KINDS[box.dataset.chart](JSON.parse(box.querySelector("script").textContent)));
}
