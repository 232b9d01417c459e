// The board is drawn from plain data and changed in place, so it never loses a click or the focus.
const Square = {
  props: ["cell", "numbers"],
  template: `
    <button class="square" :class="cell.classes" :style="{ '--heat': cell.heat }"
        :data-name="cell.name" :aria-label="cell.label" :aria-disabled="!cell.move && !cell.can_move"
        :tabindex="cell.is_tab_stop ? 0 : -1">
      <span class="name">{{ cell.caption }}</span>
      <span v-if="cell.traits.length" class="piece" :class="cell.traits.map((t) => 'is-' + t)" />
      <span v-else-if="cell.content === 'x'" class="mark x">✕</span>
      <span v-else-if="cell.content === 'o'" class="mark o">o</span>
      <span v-else-if="cell.content !== '.'" class="mark letter" :class="'owner-' + cell.owner">
        {{ cell.content }}
      </span>
      <span v-if="score" class="priority" :class="{ word: /^[a-z]/.test(cell.value) }">{{ score }}</span>
    </button>`,
  computed: {
    score() {
      const { star, value } = this.cell;
      return this.numbers ? `${star} ${value}`.trim() : star === "★" ? star : "";
    },
  },
};

export default {
  components: { Square },
  props: ["board"],
  emits: ["pick", "refuse"],
  data: () => ({ held: null }), // The square of the piece that the first of two clicks picked.
  watch: {
    "board.turn"() {
      this.held = null;
    },
  },
  computed: {
    cells() {
      const slides = this.board.slides.filter((slide) => slide.move);
      return this.board.cells.map((cell) => {
        const slide = slides.find((each) => each.source === this.held && each.target === cell.name);
        if (slide) {
          const { move, value, heat, star, name } = slide;
          const classes = [...cell.classes, "target"];
          const label = `${cell.label}, play ${name}`;
          return { ...cell, move, value, heat, star, classes, label, is_tab_stop: true };
        }
        const plain = this.held ? { ...cell, value: "", heat: 0, star: "" } : cell;
        if (!slides.some((each) => each.source === cell.name)) return plain;
        const mark = cell.name === this.held ? "held" : this.board.is_playing ? "legal" : "";
        const label = `${cell.label}, can move`;
        return { ...plain, classes: [...cell.classes, mark], label, can_move: true, is_tab_stop: true };
      });
    },
  },
  template: `
    <div v-if="board" class="table" :class="{ past: board.is_past }">
      <div v-if="board.drawing" class="drawing">{{ board.drawing }}</div>
      <div v-if="board.cells.length" class="board" :style="{ '--columns': board.columns }">
        <div v-for="name in board.column_names" :key="name" class="column-name">{{ name }}</div>
        <Square v-for="cell in cells" :key="cell.name" :cell="cell" :numbers="board.numbers"
            @click="pick(cell)" />
      </div>
      <div v-if="board.has_pieces" class="hand">
        <template v-if="board.hand">
          <Square :cell="board.hand" :numbers="board.numbers" @click="pick(board.hand)" />
          <span>In hand: {{ board.hand.content }}, {{ board.hand.traits.join(", ") }}</span>
        </template>
      </div>
      <div v-if="board.tray.length" class="tray">
        <Square v-for="cell in board.tray" :key="cell.name" :cell="cell" :numbers="board.numbers"
            @click="pick(cell)" />
      </div>
      <div v-if="board.buttons.length" class="move-buttons">
        <button v-for="each in board.buttons" :key="each.name" :data-name="each.name"
            :style="{ '--heat': each.heat }" :aria-disabled="!each.move" @click="pick(each)">
          {{ each.label }}
          <small v-if="board.numbers ? each.value || each.star : each.star === '★'">
            {{ each.star }} {{ board.numbers ? each.value : "" }}
          </small>
        </button>
      </div>
      <div v-if="board.legend" class="faint caption">{{ board.legend }}</div>
    </div>`,
  methods: {
    // The server drops a click that was made on an earlier position.
    pick(cell) {
      const { held } = this;
      const { turn } = this.board;
      this.held = cell.can_move && !cell.move && cell.name !== held ? cell.name : null;
      if (cell.move) this.$emit("pick", { move: cell.move, turn });
      else this.$emit("refuse", { name: cell.can_move ? null : cell.name, held, turn });
    },
  },
};
