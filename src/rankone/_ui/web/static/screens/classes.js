// Classes: list, add, describe, rename, merge and remove them.

import { load, routeTo } from "../loading.js";
import { closeDialog, Instructions } from "../parts/dialogs.js";
import { Notices } from "../parts/notices.js";
import { perform } from "../server.js";
import { say, state, update } from "../state.js";
import { breakable, counted, html, submitting } from "../view.js";

// Make these changes in turn, until one is refused.
async function edit(...changes) {
  for (const [verb, label, text] of changes) {
    if (!(await perform("edit_class", { verb, label, text }))) return false;
  }
  closeDialog();
  load();
  return true;
}

function Editor() {
  const { entry } = state.dialog;
  const rows = state.classRows[entry.name] ?? 0;
  const others = state.overview.classes.filter(({ name }) => name !== entry.name);
  const save = ({ name, description }) => {
    const renaming = name.trim() !== entry.name && ["rename", entry.name, name];
    const describing = description.trim() !== entry.description && ["describe", renaming ? name : entry.name, description];
    edit(...[renaming, describing].filter(Boolean));
  };
  return html`
    ${state.message?.tone === "bad" && html`<p class="notice bad" role="alert">${state.message.words}</p>`}
    <form class="stack" onSubmit=${submitting(save)}>
      <label>Name <input name="name" required autofocus maxlength="200" autocomplete="off" defaultValue=${entry.name} /></label>
      <label>What belongs in it <textarea name="description" rows="3" maxlength="2000" defaultValue=${entry.description}></textarea></label>
      <p class="quiet">A new name goes to its rows in the table, and to the history.</p>
      <div class="line"><button class="primary">Save</button>${rows === 0 && !state.overview.hidden && html`<button type="button" onClick=${() => edit(["remove", entry.name])}>Remove the class</button>`}</div>
    </form>
    ${others.length > 0 && html`<form class="stack apart" onSubmit=${submitting(({ into }) => edit(["merge", entry.name, into]))}>
      <label>Or merge it into <select name="into" required><option value="">Choose a class</option>${others.map(({ name }) => html`<option value=${name}>${name}</option>`)}</select></label>
      <div class="line"><button>Merge</button></div>
    </form>`}
  `;
}

function ClassLine({ entry }) {
  const open = () => (say(null), update({ dialog: { kind: "form", title: `Edit '${entry.name}'`, View: Editor, entry } }));
  const rows = state.classRows[entry.name];
  return html`<li>
    <span class="key">${entry.key && html`<kbd>${entry.key}</kbd>`}</span>
    <span class="what"><strong dir="auto">${breakable(entry.name)}</strong><span class="quiet" dir="auto">${entry.description}</span></span>
    ${rows > 0 ? html`<a href=${routeTo("history", { label: entry.name })}>${counted(rows, "row")}</a>` : html`<span class="quiet">${rows === 0 && "no rows"}</span>`}
    <button aria-label="Edit ${entry.name}" onClick=${open}>Edit</button>
  </li>`;
}

export function ClassesScreen() {
  const { classes } = state.overview;
  const add = async ({ name, description }, form) => (await edit(["add", name, description])) && form.reset();
  return html`<div class="page" tabindex="-1">
    <${Notices} />
    <form class="filters" onSubmit=${submitting(add)}>
      <input name="name" data-typing aria-label="A new class" placeholder="A new class" required maxlength="200" autocomplete="off" />
      <input name="description" aria-label="What belongs in it" placeholder="What belongs in it (optional)" maxlength="2000" autocomplete="off" />
      <button class="primary">Add</button>
    </form>
    ${classes.length > 0 && html`<ul class="class-list card">${classes.map((entry) => html`<${ClassLine} key=${entry.name} entry=${entry} />`)}</ul>`}
    <p class="quiet">${counted(classes.length, "class")}. A change is for everyone, and Undo takes back the latest one. ${state.overview.hidden > 0 && "The counts leave out the rows on which you owe a second opinion."}</p>
    ${state.guide && html`<section class="card"><h2>Guide</h2><${Instructions} text=${state.guide} /></section>`}
  </div>`;
}
