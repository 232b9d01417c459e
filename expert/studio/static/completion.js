// Completions from the server. Tab takes one, and Enter only one that was picked with the arrows.
import * as CM from "nicegui-codemirror";

const ICONS = { relation: "class", slot: "property", value: "enum", global: "variable", file: "text" };
const DELIMITER = /[\s()";&|~:]/;

// Inside a word, its end is replaced too. A word that begins at the cursor may be another one.
function replaceWord(view, { label }, from, to) {
  const [rest] = view.state.sliceDoc(to, view.state.doc.lineAt(to).to).split(DELIMITER);
  const end = from < to || label.endsWith(rest) ? to + rest.length : to;
  view.dispatch({
    changes: { from, to: end, insert: label },
    selection: { anchor: from + label.length },
    userEvent: "input.complete",
  });
}

// `ask` takes an offset in code points, and gives the word so far and what may replace it.
export function completion(ask) {
  let isPicked = false;

  async function autocomplete({ state, pos, explicit }) {
    const before = state.sliceDoc(0, pos);
    if (!explicit && /[\s)"]/.test(before.at(-1) ?? " ")) return null;
    const answer = await ask(Array.from(before).length);
    if (!answer?.options.length) return null;
    const { typed, options } = answer;
    isPicked = false;
    return {
      from: pos - typed.length,
      options: options.map(([label, kind, detail], number) => {
        const sortText = `${number}`.padStart(6, "0");
        return { label, detail, type: ICONS[kind] ?? kind, sortText, apply: replaceWord };
      }),
      validFor: (text) => typed !== "" && text.startsWith(typed) && !DELIMITER.test(text),
    };
  }

  // NiceGUI's CodeMirror does not export the completion commands, only their keys.
  const isOpen = (view) => view.dom.querySelector(".cm-tooltip-autocomplete") !== null;
  const pick = (view) => void (isPicked = isOpen(view));
  const take = (view) => {
    pick(view);
    const enter = new KeyboardEvent("keydown", { key: "Enter" });
    return isPicked && CM.runScopeHandlers(view, enter, "editor");
  };
  const keys = [
    { key: "ArrowDown", run: pick },
    { key: "ArrowUp", run: pick },
    { key: "Tab", run: take },
    { key: "Enter", run: (view) => !isPicked && CM.insertNewlineAndIndent(view) },
  ];
  return [
    CM.EditorState.languageData.of(() => [{ autocomplete }]),
    CM.Prec.highest(CM.keymap.of(keys)),
    CM.EditorView.updateListener.of((update) => update.docChanged && (isPicked = false)),
  ];
}
