version: 1
rules: rules.clp
advisors: ["mcts:simulations=10"]
ties: first
