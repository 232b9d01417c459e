// The editor owns the text. The server gets a copy after each change, and may only propose one.
import * as CM from "nicegui-codemirror";
import { clips } from "clips";
import { completion } from "completion";

const theme = new CM.Compartment();
const setMarks = CM.StateEffect.define();
const marks = CM.StateField.define({
  create: () => CM.Decoration.none,
  update: (old, change) =>
    change.effects.find((effect) => effect.is(setMarks))?.value ?? old.map(change.changes),
  provide: (field) => CM.EditorView.decorations.from(field),
});

// The server counts columns in code points, and JavaScript in UTF-16 units.
function decorations(doc, { line, style, title, column, width }) {
  const { from, text } = doc.line(Math.min(line, doc.lines));
  const offset = (points) => from + Array.from(text).slice(0, points).join("").length;
  const whole = CM.Decoration.line({ class: style, attributes: title ? { title } : {} });
  const [start, end] = width ? [offset(column - 1), offset(column - 1 + width)] : [];
  const part = start < end ? [CM.Decoration.mark({ class: "fault-mark" }).range(start, end)] : [];
  return [whole.range(from), ...part];
}

// The one change that leaves out all that the two texts begin and end with.
function difference(old, text, offset) {
  const most = Math.min(old.length, text.length);
  let from = 0;
  while (from < most && old[from] === text[from]) from++;
  let tail = 0;
  while (tail < most - from && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  const insert = text.slice(from, text.length - tail);
  return { from: offset + from, to: offset + old.length - tail, insert };
}

// Where each line begins, or -1 for one that the text has several times.
function lineStarts(text) {
  const starts = new Map();
  for (const { 0: line, index } of text.matchAll(/.+\n/g)) starts.set(line, starts.has(line) ? -1 : index);
  return starts;
}

// Changing only the parts that differ keeps the cursor and the scroll position. The texts are
// split at a line that each has exactly once, as in a patience diff.
function differences(old, text, offset = 0) {
  if (old === text) return [];
  const theirs = lineStarts(text);
  const shared = [...lineStarts(old)].filter(([line, at]) => at >= 0 && theirs.get(line) >= 0);
  if (!shared.length) return [difference(old, text, offset)];
  const [line, at] = shared[shared.length >> 1];
  const [end, theirEnd] = [at + line.length, theirs.get(line) + line.length];
  return [
    ...differences(old.slice(0, at), text.slice(0, theirs.get(line)), offset),
    ...differences(old.slice(end), text.slice(theirEnd), offset + end),
  ];
}

export default {
  template: `
    <div class="editor-frame">
      <div class="bar">
        <span class="faint grow file-status" role="status">{{ file.name }} · {{ status }}</span>
        <q-btn v-if="isEdited" flat no-caps color="primary" label="Revert" @click="revert" />
        <q-btn flat no-caps color="primary" label="Format" :disable="isCutOff" @click="format" />
        <q-btn unelevated no-caps color="primary" label="Save" :disable="isCutOff" @click="save" />
      </div>
      <div v-if="file.notice" class="notice" role="status">{{ file.notice }}</div>
      <div v-if="isTooLarge" class="notice" role="alert">
        This text is larger than the limit of {{ file.most_kb }} kB, so it is not checked or saved.
        Shorten it, or download it and start the studio with a larger --limit file_kb=N.
        <q-btn outline no-caps label="Download this text" @click="download" />
      </div>
      <div ref="host" class="editor"></div>
      <Teleport to="body">
        <div v-if="gone" class="gone" role="alert">
          The studio's server is gone, so nothing can be saved or checked. Your earlier edits are
          kept as drafts. What you type now is only in this page.
          <q-btn outline no-caps label="Download this text" @click="download" />
        </div>
      </Teleport>
    </div>`,
  emits: ["ready", "edit", "save", "complete", "format"],
  data: () => ({ file: { name: "", disk: null }, text: "", gone: false }),
  computed: {
    isEdited() {
      return this.file.disk !== null && this.text !== this.file.disk;
    },
    isTooLarge() {
      return new Blob([this.text]).size > 1024 * this.file.most_kb;
    },
    isCutOff() {
      return this.gone || this.isTooLarge;
    },
    status() {
      if (this.file.disk === null) return "not on disk";
      if (this.isEdited) return "edited";
      return this.file.read_only ? "read-only: Save makes a copy" : "saved";
    },
    colours() {
      return this.$q.dark.isActive ? CM.themes.githubDark : CM.themes.githubLight;
    },
  },
  watch: {
    colours() {
      this.view.dispatch({ effects: theme.reconfigure(this.colours) });
    },
  },
  mounted() {
    this.view = new CM.EditorView({ parent: this.$refs.host });
    this.others = new Map(); // Each file that is not on show keeps its text, undo history and place.
    this.serial = 0;
    this.unsent = new Map();
    this.asked = { request: 0 }; // The latest request for completions.
    // A list of errors takes room from the editor, and must not cover the line being typed.
    new ResizeObserver(() => {
      if (this.view.hasFocus) this.view.dispatch({ scrollIntoView: true });
    }).observe(this.$refs.host);
    window.socket.on("disconnect", () => (this.gone = true));
    window.socket.on("connect", () => {
      this.gone = false;
      this.send();
    });
    window.addEventListener("keydown", (event) => {
      if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "s") {
        event.preventDefault();
        this.save();
      }
    });
    window.addEventListener("beforeunload", (event) => {
      if (this.isCutOff && this.unsent.size) event.preventDefault();
    });
    this.$emit("ready");
  },
  methods: {
    newState(doc) {
      const extensions = [
        completion((offset) => this.complete(offset)), // Its keys come before those of the setup.
        CM.basicSetup,
        clips,
        marks,
        theme.of(this.colours),
        CM.keymap.of([CM.indentWithTab, { key: "Shift-Alt-f", run: () => this.format() }]),
        CM.indentUnit.of("   "),
        CM.EditorView.lineWrapping,
        CM.EditorView.contentAttributes.of({ "aria-label": "Rules" }),
        CM.EditorView.updateListener.of((update) => update.docChanged && this.send()),
      ];
      return CM.EditorState.create({ doc, extensions });
    },
    // Until the server has a draft of it, the text is also kept where a reload will find it.
    send() {
      const { id, path } = this.file;
      // The server cannot decode half of a surrogate pair.
      this.text = this.view.state.doc.toString().toWellFormed();
      this.unsent.set(path, ++this.serial);
      if (this.isTooLarge) return;
      this.$emit("edit", { id, path, text: this.text, serial: this.serial });
      try {
        sessionStorage.setItem(`unsent ${path}`, this.text);
      } catch {} // The browser's quota is a few megabytes. The server's draft still follows.
    },
    save() {
      if (!this.isCutOff) this.$emit("save", { id: this.file.id });
    },
    format() {
      if (!this.isCutOff) this.$emit("format", { id: this.file.id });
      return true;
    },
    complete(offset) {
      this.asked.resolve?.(null);
      if (this.isCutOff) return null;
      return new Promise((resolve) => {
        this.asked = { request: this.asked.request + 1, resolve };
        this.$emit("complete", { id: this.file.id, request: this.asked.request, offset });
      });
    },
    revert() {
      this.propose(this.file.id, this.text, this.file.disk, false);
    },
    download() {
      const href = URL.createObjectURL(new Blob([this.text]));
      Object.assign(document.createElement("a"), { href, download: this.file.name.split("/").pop() }).click();
    },

    // The server calls the methods below.

    // The text is used only for a file that this page has not shown before.
    open(file, text) {
      const { view, others } = this;
      others.set(this.file.id, { state: view.state, place: view.scrollSnapshot() });
      const known = others.get(file.id);
      view.setState(known?.state ?? this.newState(text));
      const place = known?.place ?? CM.EditorView.scrollIntoView(0);
      view.dispatch({ effects: [theme.reconfigure(this.colours), place] });
      this.file = file;
      this.text = view.state.doc.toString();
      const unsent = sessionStorage.getItem(`unsent ${file.path}`);
      if (!known && unsent !== null) this.propose(file.id, this.text, unsent, false);
    },
    describe(file) {
      if (file.id === this.file.id) this.file = file;
    },
    received(path, serial) {
      if (this.unsent.get(path) !== serial) return;
      this.unsent.delete(path);
      sessionStorage.removeItem(`unsent ${path}`);
    },
    // It is refused if the user has typed since the server saw the text, and it can be undone.
    propose(id, expected, text, reveal) {
      if (id !== this.file.id || expected !== this.text) return false;
      const changes = differences(this.text, text);
      const first = reveal ? changes[0] : null;
      const effects = first ? CM.EditorView.scrollIntoView(first.from, { y: "start" }) : [];
      this.view.dispatch({ changes, effects, annotations: CM.isolateHistory.of("full") });
      if (!changes.length) this.send();
      return true;
    },
    completed(request, typed, options) {
      if (request === this.asked.request) this.asked.resolve({ typed, options });
    },
    // Only white space has changed, so the cursor stays after the same character.
    formatted(id, expected, text) {
      let left = this.text.slice(0, this.view.state.selection.main.head).replace(/\s/g, "").length;
      if (text === expected || !this.propose(id, expected, text, false)) return;
      let anchor = 0;
      for (; left; anchor++) left -= /\S/.test(text[anchor]);
      this.view.dispatch({ selection: { anchor }, scrollIntoView: true });
      this.view.focus();
    },
    mark(id, expected, list) {
      if (id !== this.file.id || expected !== this.text) return;
      const ranges = list.flatMap((each) => decorations(this.view.state.doc, each));
      this.view.dispatch({ effects: setMarks.of(CM.Decoration.set(ranges, true)) });
    },
    // This scrolls the page too, so it does nothing while the media query `unless` holds.
    reveal(line, unless) {
      if (unless && matchMedia(unless).matches) return;
      const { doc } = this.view.state;
      const start = doc.line(Math.min(line, doc.lines)).from;
      this.view.dispatch({ effects: CM.EditorView.scrollIntoView(start, { y: "center" }) });
    },
  },
};
