// CLIPS for CodeMirror. It closes no bracket by itself.
import { StreamLanguage } from "nicegui-codemirror";

const KEYWORD = /^(def[a-z-]+|declare|not|and|or|exists|forall|test|logical|slot|multislot)$/;

function token(stream, state) {
  const afterParen = state.afterParen;
  state.afterParen = false;
  if (state.inString || stream.eat('"')) {
    stream.match(/(?:[^"\\]|\\.?)*/);
    state.inString = !stream.eat('"');
    return "string";
  }
  if (stream.eatSpace()) return null;
  if (stream.match(/;.*/)) return "comment";
  const word = stream.match(/[^\s()";&|~]+/)?.[0];
  if (!word) {
    state.afterParen = stream.next() === "(";
    return null;
  }
  if (/^\$?\?/.test(word)) return "variableName";
  if (word === "=>" || (afterParen && KEYWORD.test(word))) return "keyword";
  return afterParen ? "className" : null;
}

export const clips = StreamLanguage.define({
  name: "clips",
  startState: () => ({ inString: false, afterParen: false }),
  token,
  languageData: { commentTokens: { line: ";" }, closeBrackets: { brackets: [] } },
});
