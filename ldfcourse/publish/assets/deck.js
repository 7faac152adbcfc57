// Configures reveal.js and MathJax, and connects the explorers' controls to them.

const root = document.documentElement;
const fields = [...document.querySelectorAll(".ldf-controls :is(input, select)")];
const OFFSET_BY_KEY = { "+": 1, "=": 1, "-": -1 };
const FOCUS_KEYS = ["Tab", "Enter", "Shift"];

function setFieldIndex(field, index) {
  if (field.type === "checkbox") field.checked = index > 0;
  else if (field.type === "range") field.value = index;
  else field.selectedIndex = Math.max(0, Math.min(index, field.length - 1));
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

// A clicker sends arrows, page keys or a space. reveal.js ignores them while a control has the
// focus, so a control takes only + and -, and any other key returns the focus to the deck.
function routeKey(event) {
  const control = event.target.closest?.(".ldf-controls *");
  if (!control || FOCUS_KEYS.includes(event.key) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (event.key in OFFSET_BY_KEY && fields.includes(control)) {
    setFieldIndex(control, getFieldIndex(control) + OFFSET_BY_KEY[event.key]);
  } else {
    control.blur();
  }
}

function getFieldIndex(field) {
  return { checkbox: Number(field.checked), range: field.valueAsNumber }[field.type] ?? field.selectedIndex;
}

// The presenter view holds its own copy of the deck, whose controls must move the projected ones.
function synchronizeFields() {
  const channel = new BroadcastChannel(`deck:${location.pathname}`);
  let isReceiving = false;
  addEventListener("input", ({ target }) => {
    if (!isReceiving) channel.postMessage([fields.indexOf(target), getFieldIndex(target)]);
  });
  channel.onmessage = ({ data: [fieldNumber, index] }) => {
    isReceiving = true;
    setFieldIndex(fields[fieldNumber], index);
    isReceiving = false;
  };
}

function toggleTheme() {
  root.dataset.theme = root.dataset.theme === "dark" ? "light" : "dark";
}

function initializeDeck() {
  // The presenter view copies the notes without the style sheet that hides MathJax's MathML.
  document.querySelectorAll(".notes mjx-assistive-mml").forEach((node) => node.remove());
  return Reveal.initialize({
    width: 1280,
    height: 720,
    margin: 0,
    maxScale: 4,
    center: false,
    controls: false,
    hash: true,
    navigationMode: "linear",
    transition: "none",
    scrollActivationWidth: null,
    defaultTiming: 120,
    pdfSeparateFragments: false,
    keyboard: { 84: toggleTheme }, // T
    plugins: [RevealNotes],
  });
}

addEventListener("keydown", routeKey, true);
synchronizeFields();
window.MathJax = {
  // Each formula carries its own glyphs, so that it can be copied into the presenter view.
  svg: { fontCache: "local" },
  options: { enableMenu: false, processHtmlClass: "math" },
  startup: { pageReady: () => MathJax.startup.defaultPageReady().then(initializeDeck) },
};
