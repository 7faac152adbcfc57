// The entry point of the editor's bundle. Colours are in practice.css, which follows the theme.
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { pythonLanguage } from "@codemirror/lang-python";
import { indentOnInput, indentUnit, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";

export function createEditor({ code, attributes, onChange, onRun }) {
  const runCommand = () => (onRun(), true);
  const view = new EditorView({
    doc: code,
    extensions: [
      pythonLanguage,
      syntaxHighlighting(classHighlighter),
      lineNumbers(),
      EditorView.lineWrapping,
      history(),
      indentUnit.of("    "),
      indentOnInput(),
      keymap.of([
        { key: "Shift-Enter", run: runCommand },
        { key: "Mod-Enter", run: runCommand },
        indentWithTab,
        ...defaultKeymap,
        ...historyKeymap,
      ]),
      EditorView.contentAttributes.of({ tabindex: "0", ...attributes }),
      EditorView.updateListener.of((update) => update.docChanged && onChange(getCode())),
      // Until a click or another key, Tab moves on: a reader who tabs through the page edits nothing.
      EditorView.domEventObservers({
        focus: () => view.setTabFocusMode(Number.MAX_SAFE_INTEGER),
        click: () => view.setTabFocusMode(false),
      }),
    ],
  });
  const getCode = () => view.state.doc.toString();
  const setCode = (insert) => view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert } });
  return { element: view.dom, getCode, setCode };
}
