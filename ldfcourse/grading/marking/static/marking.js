// The marking page. Actions run one at a time, so quick keystrokes apply in order, each to the
// answer that the previous one left on the screen. The server sanitises all HTML that it sends.

const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const state = { queues: [], queueIndex: 0, queue: null, index: 0, answer: null, editedItemId: null };
// A mark that the server has not confirmed. It blocks navigation until it is saved or replaced.
let unsavedChange = null;
let pendingCount = 0;
let navigationCount = 0;
let lastAction = Promise.resolve();

function enqueue(action) {
  const isNavigation = navigationActions.has(action);
  pendingCount += 1;
  navigationCount += isNavigation;
  document.body.ariaBusy = "true";
  lastAction = lastAction
    .then(action)
    .catch((error) => showSaveState(`Not saved. ${error.message}`, true))
    .finally(() => {
      pendingCount -= 1;
      navigationCount -= isNavigation;
      document.body.ariaBusy = String(pendingCount > 0);
    });
}

function makeUrl(path, parameters = {}) {
  const { assignment = "", question = "" } = state.queues[state.queueIndex] ?? {};
  return `${path}?${new URLSearchParams({ token, assignment, question, ...parameters })}`;
}

async function sendRequest(path, parameters, data) {
  const headers = { "Content-Type": "application/json" };
  const options = data ? { method: "POST", headers, body: JSON.stringify(data) } : {};
  const response = await fetch(makeUrl(path, parameters), options).catch(() => {
    throw new Error("ldfcourse mark is not responding.");
  });
  const result = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(result.error);
  return result;
}

const getEntry = () => state.queue.entries[state.index];
const isConfirmation = () => state.queue.points === null;
const formatNumber = (number) => (number === null ? "" : String(Number(number.toFixed(4))));

function parseNumber(text) {
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text.trim())) throw new Error(`"${text}" is no number.`);
  return Number(text.replace(",", "."));
}

function showSaveState(text, isError = false) {
  byId("save-state").textContent = text;
  byId("save-state").className = isError ? "bad" : "";
}

function createElement(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// Loading

async function loadQueue(queueIndex, keepsPosition = false) {
  await flushChange();
  state.queueIndex = Math.max(0, Math.min(queueIndex, state.queues.length - 1));
  state.queue = await sendRequest("queue", byId("show-all").checked ? { all: 1 } : {});
  for (const id of ["prompt", "model", "instructions"]) byId(id).innerHTML = state.queue[id];
  byId("maximum").textContent = `/ ${state.queue.points}`;
  byId("score-empty").hidden = !state.queue.isWritten;
  byId("prompt-section").hidden = isConfirmation();
  resetItemEditor();
  const firstOpen = state.queue.entries.findIndex((entry) => entry.isOpen);
  await loadAnswer(keepsPosition ? state.index : firstOpen);
}

async function loadAnswer(index) {
  await flushChange();
  const { entries } = state.queue;
  const position = Math.max(0, Math.min(index, entries.length - 1));
  const parameters = byId("show-names").checked ? { names: 1 } : {};
  state.answer = entries.length ? await sendRequest(`answers/${entries[position].id}`, parameters) : null;
  state.index = position;
  renderAnswer();
}

async function loadNextOpen() {
  const { entries } = state.queue;
  const indices = entries.map((_, offset) => (state.index + 1 + offset) % entries.length);
  const index = indices.find((candidate) => entries[candidate].isOpen);
  const queueIndex = state.queues.findIndex((queue) => queue.openCount > 0);
  if (index !== undefined) await loadAnswer(index);
  else if (queueIndex >= 0) await loadQueue(queueIndex);
  else showSaveState("Everything is marked.");
}

// Rendering

function renderQueues() {
  const groups = new Map();
  state.queues.forEach((queue, index) => {
    const label = queue.assignmentTitle;
    if (!groups.has(label)) groups.set(label, createElement("optgroup", { label }));
    const count = queue.openCount ? ` (${queue.openCount} to mark)` : "";
    const text = `${label.split(":")[0]}: ${queue.title}${count}`;
    groups.get(label).append(new Option(text, index, false, index === state.queueIndex));
  });
  byId("queue").replaceChildren(...groups.values());
}

function renderAnswer() {
  const { answer, queue } = state;
  byId("empty-queue").hidden = Boolean(answer);
  byId("submission").hidden = !answer;
  byId("controls").hidden = !answer || isConfirmation();
  byId("confirm").hidden = !answer || !isConfirmation();
  const position = answer ? `Answer ${state.index + 1} of ${queue.entries.length}` : "No answers";
  byId("position").textContent = answer?.student ? `${position}: ${answer.student}` : position;
  showSaveState(answer?.marker ? `Marked by ${answer.marker}.` : "");
  if (!answer) return renderProgress();

  byId("notices").replaceChildren(...answer.notices.map((textContent) => createElement("p", { textContent })));
  // A student's own variant has its own question and model answer.
  for (const id of ["prompt", "model"]) byId(id).innerHTML = answer[id] ?? queue[id];
  byId("answer").innerHTML = answer.answer;
  byId("answer").hidden = isConfirmation();
  byId("other-text").innerHTML = answer.otherText;
  byId("other-section").hidden = !answer.otherText;
  byId("other-section").open = !answer.answer;
  byId("notebook-section").open = false;
  byId("notebook").replaceChildren();
  const links = answer.files.map((textContent, index) =>
    createElement("a", { textContent, href: makeUrl(`files/${getEntry().id}/${index}`) }),
  );
  byId("files").replaceChildren(...(links.length ? ["Download: ", ...links] : []));
  for (const [id, value] of [["comment", answer.comment], ["score", formatNumber(answer.score)]]) {
    // Keep what has been typed since this answer was requested; it is about to be saved.
    if (document.activeElement !== byId(id) || pendingCount === 1) byId(id).value = value;
  }
  renderMark();
}

function renderMark() {
  const { answer } = state;
  if (document.activeElement !== byId("score")) byId("score").value = formatNumber(answer.score);
  byId("rubric").replaceChildren(...answer.rubric.map(renderItem));
  const options = answer.comments.map((comment) => new Option(comment.slice(0, 100), comment));
  byId("reuse").replaceChildren(new Option("Reuse a comment (r)", ""), ...options);
  getEntry().isOpen = answer.isOpen;
  renderProgress();
}

function renderProgress() {
  const { entries } = state.queue;
  const openCount = entries.filter((entry) => entry.isOpen).length;
  state.queues[state.queueIndex].openCount = openCount;
  Object.assign(byId("progress"), { max: entries.length || 1, value: entries.length - openCount });
  renderQueues();
}

function renderItem(item, index) {
  const element = byId("item-template").content.cloneNode(true);
  const checkbox = element.querySelector("input");
  checkbox.checked = state.answer.itemIds.includes(item.id);
  checkbox.onchange = () => enqueue(() => toggleItem(index));
  element.querySelector("kbd").textContent = index < 9 ? index + 1 : "";
  element.querySelector("strong").textContent = (item.points > 0 ? "+" : "") + formatNumber(item.points);
  element.querySelector("span").innerHTML = item.html;
  element.querySelector("button").onclick = () => editItem(index);
  return element;
}

// Saving

async function saveChange(change) {
  if (!state.answer) return;
  unsavedChange = { ...unsavedChange, score: undefined, ...change };
  await flushChange();
}

async function flushChange() {
  if (!unsavedChange) return;
  const { points, itemIds, comment, markIds, answerDigest } = state.answer;
  const data = { points, itemIds, comment, markIds, answerDigest, ...unsavedChange };
  Object.assign(state.answer, await sendRequest(`answers/${getEntry().id}`, {}, data));
  unsavedChange = null;
  if (state.answer.hasConflict) {
    await loadAnswer(state.index);
    showSaveState("Another marker gave a different score. Enter the one that counts.", true);
  } else {
    showSaveState("Saved.");
    renderMark();
  }
}

async function toggleItem(index) {
  const item = state.answer?.rubric[index];
  if (!item) return;
  const others = state.answer.itemIds.filter((id) => id !== item.id);
  const isAdded = others.length === state.answer.itemIds.length;
  // A deduction from an unmarked answer starts at full marks.
  const isUnmarked = state.answer.points === null && !state.answer.itemIds.length;
  const start = isUnmarked && item.points <= 0 ? { points: state.answer.score ?? state.queue.points } : {};
  await saveChange({ itemIds: isAdded ? [...others, item.id] : others, ...start });
}

async function acceptAndContinue() {
  const { answer } = state;
  const hasScore = answer && (answer.points !== null || answer.itemIds.length > 0);
  if (answer?.isOpen && (isConfirmation() || (hasScore && !answer.hasConflict))) await saveChange({});
  await loadNextOpen();
}

function editItem(index) {
  const item = state.answer?.rubric[index];
  if (!item) return;
  state.editedItemId = item.id;
  byId("item-text").value = item.text;
  byId("item-points").value = formatNumber(item.points);
  byId("item-save").textContent = "Change for everyone";
  byId("item-points").select();
  byId("item-points").focus();
}

function resetItemEditor() {
  state.editedItemId = null;
  byId("item-text").value = byId("item-points").value = "";
  byId("item-save").textContent = "Add";
}

async function saveItem() {
  const points = parseNumber(byId("item-points").value || "0");
  await sendRequest("rubric", {}, { id: state.editedItemId, text: byId("item-text").value, points });
  resetItemEditor();
  document.activeElement.blur();
  await loadAnswer(state.index);
  showSaveState("Saved.");
}

// Events

const actions = {
  previous: () => loadAnswer(state.index - 1),
  next: () => loadAnswer(state.index + 1),
  "next-open": loadNextOpen,
  confirm: acceptAndContinue,
  zero: () => saveChange({ points: 0, itemIds: [] }),
  full: () => saveChange({ points: state.queue.points, itemIds: [] }),
  clear: () => saveChange({ points: null, itemIds: [] }),
  "item-save": saveItem,
  "score-empty": async () => {
    await sendRequest("empty-answers", {}, {});
    await loadQueue(state.queueIndex, true);
  },
};
const navigationActions = new Set([actions.previous, actions.next, loadNextOpen, acceptAndContinue]);
for (const [id, action] of Object.entries(actions)) {
  byId(id).onclick = () => {
    byId(id).blur(); // otherwise Enter would press the button again
    enqueue(action);
  };
}

const keyActions = {
  ArrowLeft: actions.previous,
  ArrowRight: actions.next,
  Enter: acceptAndContinue,
  u: loadNextOpen,
  0: actions.zero,
  f: actions.full,
  x: actions.clear,
  n: () => byId("show-names").click(),
  "[": () => loadQueue(state.queueIndex - 1),
  "]": () => loadQueue(state.queueIndex + 1),
};
const focusKeys = { s: "score", c: "comment", r: "reuse", a: "item-text" };

function handleFieldKey(event) {
  const { target, key } = event;
  const isSubmit = key === "Enter" && (target.id !== "comment" || event.ctrlKey || event.metaKey);
  if (key === "Escape" && target.closest("#item-editor")) resetItemEditor();
  if (key === "Escape") target.blur();
  else if (isSubmit && target.closest("#item-editor")) enqueue(saveItem);
  else if (isSubmit && ["score", "comment"].includes(target.id)) {
    target.blur();
    enqueue(acceptAndContinue);
  }
}

document.onkeydown = (event) => {
  if (event.target.matches("textarea, select, input:not([type=checkbox])")) return handleFieldKey(event);
  const isNative = event.key === "Enter" && event.target.matches("button, a, summary");
  if (isNative || event.metaKey || event.ctrlKey !== event.altKey) return; // AltGr sets both
  const digit = Number(/^(?:Digit|Numpad)([1-9])$/.exec(event.code)?.[1]);
  if (event.key in keyActions) enqueue(keyActions[event.key]);
  else if (event.key in focusKeys) focusField(byId(focusKeys[event.key]));
  else if (digit && event.shiftKey && event.key !== String(digit)) editItem(digit - 1);
  else if (digit) enqueue(() => toggleItem(digit - 1));
  else return;
  event.preventDefault();
};

function focusField(field) {
  field.focus();
  // While an answer loads, the comment on the screen is still the previous student's.
  if (field.id === "score" || (field.id === "comment" && navigationCount)) field.select();
}

// A field is read when it is edited, since the edit may wait behind the loading of an answer.
byId("comment").oninput = ({ target: { value } }) => enqueue(() => saveChange({ comment: value }));
byId("score").oninput = ({ target: { value } }) =>
  enqueue(() => saveChange(value.trim() ? { score: parseScore(value) } : { points: null, itemIds: [] }));

// Text that is no number goes to the server as it is, which rejects it and so blocks navigation.
function parseScore(text) {
  return /^\d*[.,]?\d*$/.test(text.trim()) ? Number(`0${text.trim().replace(",", ".")}`) : text;
}

byId("reuse").onchange = ({ target }) => {
  const comment = [byId("comment").value, target.value].filter(Boolean).join("\n\n");
  byId("comment").value = comment;
  target.blur();
  enqueue(() => saveChange({ comment }));
};
byId("queue").onchange = ({ target }) => {
  const index = Number(target.value);
  target.blur();
  enqueue(() => loadQueue(index));
};
byId("show-all").onchange = () => enqueue(() => loadQueue(state.queueIndex));
byId("show-names").onchange = () => enqueue(() => loadAnswer(state.index));
byId("notebook-section").ontoggle = ({ target }) =>
  target.open &&
  enqueue(async () => {
    byId("notebook").innerHTML = (await sendRequest(`notebooks/${getEntry().id}`)).html;
  });
window.onbeforeunload = (event) => (pendingCount || unsavedChange ? event.preventDefault() : undefined);

enqueue(async () => {
  state.queues = await sendRequest("queues");
  if (!state.queues.length) return showSaveState("The gradebook has no assignment.", true);
  await loadQueue(state.queues.findIndex((queue) => queue.openCount > 0));
});
