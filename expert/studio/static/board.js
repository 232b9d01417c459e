// The board is drawn from plain data and changed in place, so it never loses a click or the focus.
const Square = {
  props: ["cell", "numbers"],
  template: `
    <button class="square" :class="cell.classes" :style="{ '--heat': cell.heat }"
        :data-name="cell.name" :aria-label="cell.label" :aria-disabled="!cell.move"
        :tabindex="cell.is_tab_stop ? 0 : -1">
      <span class="name">{{ cell.caption }}</span>
      <span v-if="cell.traits.length" class="piece" :class="cell.traits.map((t) => 'is-' + t)" />
      <span v-else-if="cell.content === 'x'" class="mark x">✕</span>
      <span v-else-if="cell.content === 'o'" class="mark o">o</span>
      <span v-else-if="cell.content !== '.'" class="mark">{{ cell.content }}</span>
      <span v-if="score" class="priority">{{ score }}</span>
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
  emits: ["pick"],
  template: `
    <div v-if="board" class="table">
      <div v-if="board.drawing" class="drawing">{{ board.drawing }}</div>
      <div v-if="board.cells.length" class="board" :style="{ '--columns': board.columns }">
        <Square v-for="cell in board.cells" :key="cell.name" :cell="cell" :numbers="board.numbers"
            @click="pick(cell)" />
      </div>
      <div v-if="board.has_pieces" class="hand">
        <template v-if="board.hand">
          <Square :cell="board.hand" :numbers="board.numbers" @click="pick(board.hand)" />
          <span>In hand: {{ board.hand.content }}, {{ board.hand.traits.join(", ") }}</span>
        </template>
      </div>
      <div v-if="board.tray.length" class="tray" :class="{ moves: !board.has_pieces }">
        <Square v-for="cell in board.tray" :key="cell.name" :cell="cell" :numbers="board.numbers"
            @click="pick(cell)" />
      </div>
    </div>`,
  methods: {
    // The server drops a click that was made on an earlier position.
    pick(cell) {
      if (cell.move) this.$emit("pick", { move: cell.move, turn: this.board.turn });
    },
  },
};
