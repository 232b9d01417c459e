"""Model files of every version load, and play as they did when they were written."""

import json

import numpy as np
import pytest
from support import DATA, run

import expert

RELEASED = DATA / "formats" / "v1" / "released"
MOVE_NETWORK = DATA / "formats" / "v2" / "network.npz"


def header(path):
    return json.loads(np.load(path)["header"].tobytes())


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.npz")), ids=lambda path: path.stem)
def test_a_released_model_decides_as_it_did_in_the_release(path):
    learner, game, *_ = path.stem.split("-")
    agent = expert.load_agent(game, f"{learner}:model={path}")
    records = map(json.loads, (RELEASED / "decisions.jsonl").read_text().splitlines())
    decisions = [each for each in records if each["model"] == path.name]
    assert len(decisions) > 10
    for each in decisions:
        state = agent.game.parse(each["position"])
        advice = agent.stages[0][1].advise(state, agent.game.moves(state), 0)
        assert list(advice.values.values()) == pytest.approx(each["values"], rel=1e-5)
        assert list(agent.decide(each["position"]).best) == each["best"]


def test_the_version_2_sample_plays():
    assert header(MOVE_NETWORK)["version"] == 2
    agent = expert.load_agent("tictactoe", f"network:model={MOVE_NETWORK}")
    assert agent.decide("xx..o....").move == "0,2"


def test_a_resumed_network_keeps_its_form(write):
    write("n.npz", (RELEASED / "network-connect4.npz").read_bytes())
    run("train", "connect4", "network:epochs=1", "--out", "n.npz", "--resume", "--samples", 12)
    assert header("n.npz")["version"] == 2
    with pytest.raises(expert.ExpertError, match="form=board, which cannot change"):
        expert.load_agent("connect4", "network:model=n.npz,form=moves")


def test_a_later_version_is_refused(write):
    later = json.dumps(header(MOVE_NETWORK) | {"version": 3}).encode()
    np.savez("n.npz", **{**np.load(MOVE_NETWORK), "header": np.frombuffer(later, np.uint8)})
    with pytest.raises(expert.ExpertError, match="version 3 of the format"):
        expert.load_agent("tictactoe", "network:model=n.npz")
