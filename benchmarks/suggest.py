"""What `expert suggest` finds, and how long it takes."""

from measure import report, scratch_file, show, timed

TASKS = (
    "tictactoe",
    "tictactoe --agent classic",
    "quarto --against block-risky",
    "connect4",
    "connect4 --agent tactics",
)

if __name__ == "__main__":
    for task in TASKS:
        told, taken = timed(report, "suggest", *task.split(), "--out", scratch_file("s.clp"))
        after, match = told["after"], told["match"]
        show(f"suggest {task}", f"{len(told['rules'])} rules, {taken:.0f} s")
        if after["positions"]:
            show("  optimal positions", f"{after['optimal']} of {after['positions']}")
        if match:
            show(
                f"  against {told['against']}",
                f"{match['wins']}-{match['draws']}-{match['losses']}",
            )
