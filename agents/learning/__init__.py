"""Code that the learners share: model files, value functions and the neural network."""
