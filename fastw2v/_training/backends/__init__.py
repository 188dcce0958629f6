"""The ways to run epochs. A call takes the first that accepts it."""

from fastw2v._training.backends.glove import GloVeTiles
from fastw2v._training.backends.replicas import Replicas
from fastw2v._training.backends.threads import Threads
from fastw2v._training.call import Backend

BACKENDS: list[type[Backend]] = [GloVeTiles, Replicas, Threads]
