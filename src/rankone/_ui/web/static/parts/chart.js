// A chart of lines, steps and dots. Its text is HTML, so it is as legible on a phone as on a desktop.

import { html } from "../view.js";

// Choose round ticks that reach from `least` to `most`.
function ticksFor(least, most, isWhole) {
  const rough = (most - least || Math.abs(most) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(isWhole ? 1 : 0, power * [1, 2, 5, 10].find((factor) => factor * power >= rough));
  const first = Math.floor(least / step);
  const count = Math.max(1, Math.ceil(most / step - 1e-9) - first);
  return Array.from({ length: count + 1 }, (_, place) => (first + place) * step);
}

const shareOf = (ticks, value) => (100 * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
const figure = (value, isShare) => value.toLocaleString("en", { style: isShare ? "percent" : "decimal", maximumSignificantDigits: 6 });

export function Chart({ chart }) {
  const points = chart.series.flatMap((series) => series.points);
  if (points.length === 0) return null;
  const heights = points.map(([, y]) => y).sort((one, other) => one - other);
  const widths = points.map(([x]) => x).sort((one, other) => one - other);
  const across = ticksFor(chart.isScatter ? widths[0] : 0, widths.at(-1), !chart.isScatter);
  const up = ticksFor(chart.startsAtZero ? 0 : heights[0], heights.at(-1), chart.isCount);
  const place = ([x, y]) => [shareOf(across, x), 100 - shareOf(up, y)];
  const drawn = ({ style, points }) => {
    const spots = points.map(place);
    const joined = spots.map(([x, y], index) => (index === 0 ? `M${x} ${y}` : style === "steps" ? `H${x}V${y}` : `L${x} ${y}`)).join("");
    // A line of no length with round ends is a dot that stays round however the chart is stretched.
    const dots = html`<path class="dots ${{ line: "joined", marks: "marks", faint: "faint" }[style] ?? ""}" d=${spots.map(([x, y]) => `M${x} ${y}h0`).join("")} />`;
    const isJoined = !["dots", "marks", "faint"].includes(style);
    return [isJoined && html`<path class=${style} d=${joined} />`, (!isJoined || style === "line") && dots];
  };
  return html`<figure class="card chart">
    <h2>${chart.title}</h2>
    <p class="axis quiet">${chart.y}</p>
    <div class="plot">
      <div class="up quiet">${up.toReversed().map((tick) => html`<span>${figure(tick, chart.isShare)}</span>`)}</div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="${chart.y} against ${chart.x}">
        <path class="grid" d=${up.map((tick) => `M0 ${shareOf(up, tick)}H100`).join("")} />
        ${chart.series.map(drawn)}
      </svg>
      <div class="across quiet">${across.map((tick) => html`<span>${figure(tick, chart.isShareAcross)}</span>`)}</div>
    </div>
    <p class="axis under quiet">${chart.x}</p>
    ${chart.series.length > 1 && html`<p class="legend quiet">${chart.series.map((series) => html`<span class=${series.style}>${series.name}</span>`)}</p>`}
    <figcaption>${chart.caption}</figcaption>
  </figure>`;
}
