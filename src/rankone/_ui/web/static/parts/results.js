// A field for each of a run's results. Enter goes on to the next, and saves from the last.

import { answer } from "../answering.js";
import { editDraft, state } from "../state.js";
import { breakable, html, submitting } from "../view.js";

export function Results() {
  const { results } = state.overview;
  const cells = state.draft.cells ?? state.card?.cells ?? {};
  const typed = (name) => (cells[name] ?? "").trim();
  const save = () => {
    const filled = results.filter(({ name }) => typed(name));
    if (filled.length === 0) return document.getElementById("answer").focus();
    answer(filled.map(({ name }) => `${name}=${typed(name)}`).join("; "));
  };
  const field = ({ name, unit }, place) => {
    const onKeyDown = (event) => {
      if (event.key !== "Enter" || place === results.length - 1 || /^fail/i.test(typed(name))) return;
      event.preventDefault();
      if (!event.repeat) event.target.form.querySelectorAll("input")[place + 1].focus();
    };
    return html`<label key=${name}>
      <span dir="auto">${breakable(name)}</span>
      <input id=${place === 0 ? "answer" : undefined} data-typing=${place === 0 ? "" : undefined} value=${cells[name] ?? ""} maxlength="100" autocomplete="off" autocapitalize="off"
        onInput=${(event) => editDraft({ cells: { ...cells, [name]: event.target.value }, question: null })} onKeyDown=${onKeyDown} />
      <span class="unit">${unit}</span>
    </label>`;
  };
  return html`<form class="run-results" onSubmit=${submitting(save)}>
    ${results.map(field)}
    <div class="line"><button class="primary">Save</button><span class="quiet">Leave a missing result empty.</span></div>
  </form>`;
}
