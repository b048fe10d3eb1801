// Progress: the result so far, the one thing to do next, and the files to take away.

import { go, load } from "../loading.js";
import { Chart } from "../parts/chart.js";
import { Headline, Notices } from "../parts/notices.js";
import { address, perform, Refusal, request, Unreachable } from "../server.js";
import { state, update } from "../state.js";
import { breakable, Busy, counted, html, number, submitting } from "../view.js";

async function download(name) {
  const tell = (news) => update({ downloads: { ...state.downloads, [name]: news } });
  if (state.downloads[name]?.isBusy) return;
  tell({ isBusy: true, words: "Being made. You can go on labelling meanwhile." });
  try {
    const content = await request(address(`download/${name}`, { name: state.name }), { read: "blob" });
    const link = Object.assign(document.createElement("a"), { download: name, href: URL.createObjectURL(content) });
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
    tell({ words: `Downloaded as ${name}.` });
  } catch (failure) {
    if (!(failure instanceof Refusal || failure instanceof Unreachable)) throw failure;
    tell({ isFailed: true, words: `Not downloaded. ${failure.message || "rankone cannot be reached."}` });
  }
}

// Do something whose rows then come up under Label.
async function startLabelling(what, given) {
  if (await perform(what, given)) go("#label", { message: state.message });
  else load();
}

function NextStep() {
  const { nextStep: step, sampleSize, canCancel, canCheck } = state.progress;
  const act = () => (step.route ? go(`#${step.route}`) : step.download ? download(step.download) : startLabelling("sample", { count: step.sample }));
  const news = state.downloads[step.download];
  const drawSample = ({ count }) => startLabelling("sample", { count: Number(count) });
  return html`<section id="next-step" class="card next">
    <h2>What to do next</h2>
    <p>${step.why}</p>
    <button class="primary" onClick=${act}>${step.title}</button>
    ${news && html`<p class="quiet" role="status">${news.words}</p>`}
    ${canCheck && html`<button onClick=${() => startLabelling("check")}>Start the random check now</button>`}
    ${canCancel && html`<button onClick=${async () => (await perform("cancel_sample"), load())}>Cancel the rest of the sample</button>`}
    ${sampleSize > 0 && html`<details>
      <summary>${step.sample ? "Draw another number" : "Measure it on random rows"}</summary>
      <form class="line" onSubmit=${submitting(drawSample)}>
        <input type="number" name="count" min="1" max="5000" required aria-label="Rows to draw" defaultValue=${sampleSize} /><button>Draw</button>
      </form>
    </details>`}
  </section>`;
}

function Downloads() {
  const line = ({ name, title, about, whyOff }) => {
    const news = state.downloads[name];
    return html`<li>
      <button disabled=${Boolean(whyOff)} aria-describedby="about-${name}" onClick=${() => download(name)}>${news?.isBusy && html`<span class="spinner"></span>`}${title}</button>
      <span id="about-${name}" class=${news?.isFailed ? "failed" : "quiet"} role="status">${whyOff ?? news?.words ?? about}</span>
    </li>`;
  };
  return html`<section class="card"><h2>Downloads</h2><ul class="downloads">${state.progress.downloads.map(line)}</ul></section>`;
}

function Tiles() {
  const { labelled, left, sampleLeft, owed, aim, results } = state.overview;
  const tiles = [
    [labelled, results.length > 0 ? "runs done" : aim === "find" ? "read" : "labelled", "#history"],
    [left, aim === "find" ? "unread" : "left", "#label"],
    ...[
      [aim === "count" ? 0 : sampleLeft, "left in the sample", "#label"],
      [owed.skipped, "skipped", "#review?list=skipped"],
      [owed.second, "for a second reader", "#review?list=second"],
      [owed.disputed, "disputed", "#review?list=disputed"],
      [owed.pairs, "possible duplicates", "#review?list=pairs"],
      [owed.missing, "not in the table", "#review?list=missing"],
    ].filter(([count]) => count > 0),
  ];
  return html`<div class="tiles">${tiles.map(([count, words, route]) => html`<a class="card" href=${route}><strong>${number(count)}</strong> <span class="quiet">${words}</span></a>`)}</div>`;
}

// An interval, whose ends and middle are places from 0 to 100.
const Strip = ({ strip: [low, middle, high], zero }) => html`<svg class="strip" aria-hidden="true">
  ${zero !== null && html`<line class="zero" x1="${zero}%" x2="${zero}%" y1="0" y2="100%" />`}
  <line x1="${low}%" x2="${high}%" y1="50%" y2="50%" /><circle cx="${middle}%" cy="50%" r="4" />
</svg>`;

function Figures({ table: { title = "The classes", header, rows, bars, strips, zero, legend } }) {
  const cell = (text) => {
    const [figure, range] = text.split(/ (?=\()/);
    return html`<td>${figure} ${range && html`<small>${range}</small>`}</td>`;
  };
  const line = ([name, ...figures], place) => html`<tr>
    <th scope="row" dir="auto">${breakable(name)}${bars && html`<span class="bar" style=${{ width: `${100 * bars[place]}%` }}></span>`}</th>${figures.map(cell)}
  </tr>
  ${strips?.[place] && html`<tr class="stripped" aria-hidden="true"><td colspan=${header.length}><${Strip} strip=${strips[place]} zero=${zero} /></td></tr>`}`;
  return html`<section class="card">
    <h2>${title}</h2>
    <p class="quiet">${legend.join(" ")}</p>
    <table><thead><tr>${header.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead><tbody>${rows.map(line)}</tbody></table>
  </section>`;
}

function Flow({ rows }) {
  const line = ([words, count]) => {
    const depth = words.length - words.trimStart().length;
    return html`<div class=${depth ? "" : "box"}><dt style=${{ paddingLeft: `${depth / 2}rem` }}>${words}</dt><dd>${count}</dd></div>`;
  };
  return html`<section class="card"><h2>The flow of records</h2><dl class="flow">${rows.map(line)}</dl></section>`;
}

function Results() {
  const { results, isOld, labelled } = state.progress;
  const { headline, aim } = state.overview;
  const none = aim === "count" ? "There is no estimate yet. It takes at least 10 labels." : aim ? "There is no result yet. Enter one under Label." : "How good the model is on the whole table is not known yet. That takes a labelled random sample.";
  if ((headline || state.progress.flow) && results.length === 0) return null;
  return html`<section id="results" class="card results ${headline ? "" : "leading"}">
    <h2>${headline ? "What that means" : "Result so far"}</h2>
    ${(results.length > 0 ? results : [none]).map((words) => html`<p>${words}</p>`)}
    ${isOld && html`<p class="quiet">This is as of ${counted(labelled, "label")}, and is being brought up to date.</p>`}
  </section>`;
}

export function ProgressScreen() {
  const { progress, overview } = state;
  return html`<div class="page wide" tabindex="-1">
    <${Notices} /><${Headline} /><${Tiles} />
    ${overview.hidden > 0 && html`<p class="quiet">You owe a second opinion on ${counted(overview.hidden, "row")}. Until then, the results below and your downloads treat such rows as unread.</p>`}
    ${!progress ? html`<${Busy}>Working out what is known…<//>` : html`<div class="columns">
      <div>
        <${Results} />
        ${progress.charts.map((chart) => html`<${Chart} chart=${chart} />`)}
        ${progress.classes && html`<${Figures} table=${progress.classes} />`}
        ${progress.sections.map((table) => html`<${Figures} table=${table} />`)}
        ${progress.flow && html`<${Flow} rows=${progress.flow} />`}
        ${progress.methods && html`<section class="card"><h2>For a methods section</h2><p>${progress.methods}</p></section>`}
        ${progress.notes.length > 0 && html`<details class="card"><summary>Notes on the table (${progress.notes.length})</summary>${progress.notes.map((note) => html`<p>${note}</p>`)}</details>`}
      </div>
      <div><${NextStep} /><${Downloads} /></div>
    </div>`}
  </div>`;
}
