"""Reads the network's own states for signs that the sentence it wrote is false.

A word that the network chose with confidence can still sit badly once it has been read back, and
that shows best at the shortcut's depth. Each token gets a score, and the worst ones decide.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from codesum.errors import CodesumError
from codesum.summarizers.base import State


class Critic(NamedTuple):
    """A network with one hidden layer, fitted to sentences that were labelled true or false."""

    weight: np.ndarray
    bias: np.ndarray
    output: np.ndarray

    @classmethod
    def load(cls, path: Path, state_size: int) -> Critic:
        """Read a critic of states of a given size."""
        try:
            critic = cls(**load_file(path))
            critic.doubt([np.zeros(state_size, np.float32)])
        except (SafetensorError, TypeError, ValueError) as error:
            raise CodesumError(f"{path}: damaged, or not for this backbone ({error})") from error
        return critic

    def doubt(self, states: Sequence[State]) -> float:
        """Return what a sentence's states take from the log-odds that it is true."""
        # BLAS would start threads of its own, on the cores that the model is using.
        hidden = np.einsum("ts,hs->th", np.array(states), self.weight) + self.bias
        return float(np.logaddexp.reduce(hidden.clip(0) @ self.output))
