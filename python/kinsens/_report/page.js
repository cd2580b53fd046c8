// Draws the blocks that _blocks.py defines. A model's text goes in as text nodes, or through `plain`.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
const selector = document.getElementById("output");
const [BLUE, RED] = report.colors;

const CONFIG = {
  responsive: true,
  displaylogo: false,
  typesetMath: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

const EDGE = { line: { width: 0, color: BLUE } };
const modes = (group, color) => ({
  name: group,
  legendgroup: group,
  mode: "lines+markers",
  marker: { size: 4 },
  line: { color, width: 1 },
});
const STYLES = {
  line: {},
  dashed: { line: { dash: "dash", color: RED } },
  lower: { ...EDGE, showlegend: false },
  upper: { ...EDGE, fill: "tonexty", fillcolor: `${BLUE}33` },
  slow: modes("slow", BLUE),
  fast: modes("fast", RED),
};

// Plotly reads some tags in its labels, and decodes these three entities.
function plain(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

// The dashes of a line through which so many others below it are to show.
function gaps(hidden) {
  return hidden ? `${12 / hidden}px,${24 - 12 / hidden}px` : "solid";
}

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function axis(title, more) {
  const style = { automargin: true, exponentformat: "power", hoverformat: ".5~g", gridcolor: "#eee" };
  const font = { size: title.length > 32 ? 12 : 14 };
  return { title: { text: plain(title), standoff: 10, font }, zerolinecolor: "#bbb", ...style, ...more };
}

function chart(parent, height, traces, layout) {
  const holder = add(parent, "div", { className: "chart" });
  holder.style.height = `${height}px`;
  const shared = { margin: { l: 70, r: 20, t: 25, b: 45 }, font: { family: "system-ui, sans-serif" } };
  Plotly.newPlot(holder, traces, { ...shared, hovermode: "closest", ...layout }, CONFIG);
}

const DRAW = {
  text: (parent, block) => add(parent, "p", { textContent: block.text }),

  caution: (parent, block) => add(parent, "p", { textContent: block.text, className: "caution" }),

  table(parent, block) {
    if (!block.rows.length) return add(parent, "p", { textContent: `${block.title}: none.` });
    const details = add(parent, "details", { open: !block.folded });
    add(details, "summary", { textContent: block.title });
    const table = add(add(details, "div"), "table");
    for (const cells of [block.header, ...block.rows]) {
      const row = add(table, "tr");
      for (const textContent of cells) add(row, cells === block.header ? "th" : "td", { textContent });
    }
  },

  lines(parent, block) {
    let plainLines = 0;
    const traces = block.curves.map((curve, i) => ({
      x: block.x,
      y: curve.y,
      mode: "lines",
      name: plain(curve.name),
      hovertext: plain(curve.full),
      hoverinfo: "x+y+text",
      line: curve.style === "line" ? { color: report.colors[plainLines++], dash: gaps(curve.hides) } : {},
      showlegend: curve.style === "line" || block.curves.findIndex((c) => c.style === curve.style) === i,
      ...STYLES[curve.style],
    }));
    const horizon = {
      type: "line",
      x0: block.horizon,
      x1: block.horizon,
      yref: "paper",
      y0: 0,
      y1: 1,
      line: { dash: "dot", width: 1.5, color: "#222" },
      name: "horizon",
      showlegend: true,
    };
    chart(parent, 330, traces, {
      xaxis: axis(block.across ?? report.time),
      yaxis: axis(block.axis, {
        type: block.log ? "log" : "linear",
        range: block.view ? [block.view.low, block.view.high] : undefined,
      }),
      showlegend: traces.length > 1 || !block.axis.includes(block.curves[0]?.name),
      legend: { traceorder: "normal", title: { text: plain(block.legend) } },
      shapes: block.horizon === null ? [] : [horizon],
    });
    if (block.view) {
      add(parent, "p", { textContent: `${block.view.note}. Double-click the chart to see all.`, className: "note" });
    }
  },

  bars(parent, block) {
    const rows = block.names.map((_, i) => i);
    const sides = block.low
      ? [["raises", block.high, RED], ["lowers", block.low, BLUE]]
      : [["", block.values, block.values.map((value) => (value > 0 ? RED : BLUE))]];
    // The number goes at the longer end of its bar.
    const written = (x, i) => !block.low || (x === block.low) === -block.low[i] > block.high[i];
    const traces = sides.map(([name, x, color]) => ({
      type: "bar",
      orientation: "h",
      name,
      x,
      y: rows,
      text: block.values.map((value, i) => (written(x, i) ? `${Number(value.toPrecision(3))}` : "")),
      textposition: "outside",
      constraintext: "none",
      cliponaxis: false,
      hovertext: block.names.map(([, full]) => plain(full)),
      hoverinfo: "x+text",
      marker: { color },
    }));
    const ticktext = block.names.map(([short]) => `${plain(short)} `);
    const ends = [0, ...sides.flatMap(([, x]) => x)];
    const [low, high] = [Math.min(...ends), Math.max(...ends)];
    const room = 0.12 * (high - low);
    chart(parent, Math.max(90 + 22 * rows.length, 200), traces, {
      barmode: "overlay",
      xaxis: axis(block.axis, { range: [low - room, high + room] }),
      yaxis: axis(block.rows, { tickvals: rows, ticktext, autorange: "reversed", showgrid: false, zeroline: false }),
    });
  },

  grid(parent, block) {
    const rows = block.names.map((_, i) => i);
    // Each column has its own scale of colours, since one feature may be far more sensitive than the rest.
    const tops = block.columns.map((_, j) => Math.max(1e-3, ...block.cells.map((row) => Math.abs(row[j]))));
    const each = (make) => block.cells.map((row, i) => row.map((value, j) => (value === null ? null : make(value, i, j))));
    const trace = {
      type: "heatmap",
      x: block.columns,
      y: rows,
      z: each((value, _, j) => value / tops[j]),
      zmin: -1,
      zmax: 1,
      colorscale: [[0, "#7fb8d8"], [0.5, "#fff"], [1, "#eaae7f"]],
      showscale: false,
      xgap: 1,
      ygap: 1,
      text: each((value) => `${Number(value.toFixed(3))}`).map((row) => row.map((text) => text ?? "")),
      texttemplate: "%{text}",
      textfont: { color: "#222", size: 12 },
      hovertext: each((value, i) => `${plain(block.names[i][1])}: ${value}`),
      hoverinfo: "x+text",
      hoverongaps: false,
    };
    const ticktext = block.names.map(([short]) => `${plain(short)} `);
    const bare = { showgrid: false, zeroline: false };
    chart(parent, Math.max(90 + 24 * rows.length, 200), [trace], {
      plot_bgcolor: "#ddd",
      xaxis: axis(block.axis, bare),
      yaxis: axis(block.rows, { tickvals: rows, ticktext, autorange: "reversed", ...bare }),
    });
  },

  by_output(parent, block) {
    const holder = add(parent, "div");
    const show = () => {
      holder.querySelectorAll(".chart").forEach((old) => Plotly.purge(old));
      holder.replaceChildren();
      draw(holder, block.views[selector.selectedIndex]);
    };
    selector.addEventListener("change", show);
    show();
  },
};

function draw(parent, blocks) {
  for (const block of blocks) DRAW[block.kind](parent, block);
}

for (const textContent of report.outputs) add(selector, "option", { textContent });
selector.selectedIndex = report.first;

function showFindings() {
  const [findings, key] = document.querySelectorAll("#findings p");
  findings.textContent = report.findings[selector.selectedIndex].join(" ");
  key.hidden = !findings.textContent.includes("%)");
}
selector.addEventListener("change", showFindings);
showFindings();

for (const { title, blocks, left_out } of report.sections) {
  const id = title.toLowerCase().replaceAll(" ", "-");
  const className = left_out ? "left-out" : "";
  add(document.querySelector("nav"), "a", { href: `#${id}`, textContent: title, className });
  const section = add(document.querySelector("main"), "section", { id });
  add(section, "h2", { textContent: title });
  if (left_out) add(section, "p", { textContent: `Left out. ${left_out}`, className });
  draw(section, blocks);
}
