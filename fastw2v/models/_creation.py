"""From a corpus to a trained model in one call, afresh or from pretrained vectors."""

import logging
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

from fastw2v._checks import given, whole_number
from fastw2v._corpus.vocabulary import RULE_DEFAULT, RULE_KEEP
from fastw2v._formats.gensim_models import FASTTEXT_VECTORS, VECTORS
from fastw2v._formats.native import rebuild
from fastw2v._types import Key, Location, Sentences, TrimRule
from fastw2v._vectors.plots import plot_losses
from fastw2v.models._checkpoint import Checkpoint
from fastw2v.models._hooks import Hooks
from fastw2v.models._trainer import Trainer
from fastw2v.models.keyedvectors import KeyedVectors

logger = logging.getLogger("fastw2v.models.word2vec")

# These are handed the corpus, so an override of one of them needs real sentences.
CORPUS_METHODS = ("build_vocab", "scan_vocab", "train", "_do_train_job")
# The settings that give a model's output weights their meaning.
TASK = ("sg", "cbow_mean", "window", "ns_exponent", "x_max")
LOSSES = ("hs", "negative", "softmax")

Created = TypeVar("Created", bound="Creation")


class Creation(Trainer):
    def _create(
        self,
        sentences: Sentences | None,
        corpus_file: Location | None,
        trim_rule: TrimRule | None,
        callbacks: Iterable[Any],
        checkpoint: Location | None,
        resume: bool,
    ) -> None:
        """The rest of a constructor, once the settings are attributes."""
        with self._cluster().all_or_none():
            settings = self._settings()
            self.vector_size = self.layer1_size = settings.vector_size
            self.random = np.random.RandomState(self._shared_seed())
            self.raw_vocab, self.loss_history = None, []
            self.corpus_count = self.corpus_total_words = self.train_count = 0
            self.total_train_time = self.running_training_loss = 0.0
            self.min_alpha_yet_reached = self.alpha
            self.lifecycle_events: list[dict[str, Any]] | None = []
            if not hasattr(self, "wv"):  # a subclass may have set its own
                self.wv = self._empty_vectors()
            self.wv.vectors_lockf = np.ones(1, np.float32)

        if sentences is not None or corpus_file is not None:
            self._build_and_train(sentences, corpus_file, trim_rule, callbacks, checkpoint, resume)
        elif checkpoint is not None or resume:
            raise TypeError("checkpoint= and resume= need a corpus; or give them to train")
        elif callbacks or trim_rule:
            logger.warning(
                "callbacks and trim_rule are not stored; give them to train and build_vocab"
            )
        self.add_lifecycle_event("created", logging.DEBUG, params=str(self))

    def _build_and_train(
        self,
        sentences: Sentences | None,
        corpus_file: Location | None,
        trim_rule: TrimRule | None,
        callbacks: Iterable[Any],
        checkpoint: Location | None,
        resume: bool,
        **build_options: Any,
    ) -> None:
        cluster = self._cluster()
        with cluster.all_or_none(), self._open_corpus(sentences, corpus_file, None, True) as corpus:
            # These are checked before the corpus is read.
            whole_number("epochs", self.epochs or 0, 1)
            callbacks = Hooks(callbacks).callbacks
            Checkpoint(checkpoint, resume, cluster, corpus)
            cluster.agree({n: getattr(self, n, None) for n in ("epochs", "alpha", "min_alpha")})

            source: dict[str, Any] = {"corpus_iterable": corpus}
            if any(map(self._overrides, CORPUS_METHODS)):
                real = None if sentences is None else corpus.as_tokens()
                source = {"corpus_iterable": real, "corpus_file": corpus_file}
            self.build_vocab(**source, trim_rule=trim_rule, **build_options)
            self.train(
                **source,
                total_examples=self.corpus_count,
                total_words=self.corpus_total_words,
                epochs=self.epochs,
                start_alpha=self.alpha,
                end_alpha=getattr(self, "min_alpha", None),
                compute_loss=self.compute_loss,
                callbacks=callbacks,
                **given(checkpoint=checkpoint, resume=resume or None),  # an override may lack them
            )

    @classmethod
    def from_pretrained(
        cls: type[Created],
        pretrained: Any,
        sentences: Sentences | None = None,
        corpus_file: Location | None = None,
        *,
        freeze: bool = False,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
        checkpoint: Location | None = None,
        resume: bool = False,
        **settings: Any,
    ) -> Created:
        """A new model that starts from existing vectors, adds a corpus's words, and trains on it.

        Parameters
        ----------
        pretrained : KeyedVectors or a model, ours or gensim's
            It is copied. All of its words are kept, however rare they are in the corpus.
        freeze : bool
            Train only the new words, and leave the pretrained vectors exactly as they are.
        **settings
            The constructor's other arguments. `vector_size` is that of `pretrained`, and a model
            also gives its loss, `sg` and `window` as defaults.
        """
        wv = getattr(pretrained, "wv", pretrained)
        if hasattr(wv, "index_to_key") and type(wv).__module__.startswith("gensim."):
            kind = FASTTEXT_VECTORS if hasattr(wv, "vectors_ngrams") else VECTORS
            wv = rebuild([kind], vars(wv) | {"expandos": {}})
        if not isinstance(wv, KeyedVectors):
            raise TypeError(
                f"pretrained must be KeyedVectors or a model, not {type(wv).__name__}. Load a file "
                "with KeyedVectors.load or KeyedVectors.load_word2vec_format."
            )
        for name, value in cls._settings_of_vectors(wv).items():
            if settings.setdefault(name, value) != value:
                raise ValueError(
                    f"the pretrained vectors have {name}={value}, not {settings[name]}"
                )
        if isinstance(pretrained, Creation) and pretrained._outputs == cls._outputs:
            inherited = TASK if settings.keys() & LOSSES else (*TASK, *LOSSES)
            defaults = given(**{name: getattr(pretrained, name, None) for name in inherited})
            settings = defaults | settings
        model = cls(**settings)
        model._start_from(pretrained, wv)
        if freeze:
            model.wv.vectors_lockf = np.zeros(len(model.wv), np.float32)

        def keep_known(word: Key, count: int, min_count: int) -> int | None:
            if word in wv.key_to_index:
                return RULE_KEEP
            return trim_rule(word, count, min_count) if trim_rule else RULE_DEFAULT

        model._build_and_train(
            sentences, corpus_file, keep_known, callbacks, checkpoint, resume, update=True
        )
        return model

    @classmethod
    def _settings_of_vectors(cls, wv: KeyedVectors) -> dict[str, Any]:
        return {"vector_size": wv.vectors.shape[1]}

    def _start_from(self, pretrained: Any, wv: KeyedVectors) -> None:
        self.wv.vectors = np.array(wv._filled_matrix(), np.float32)
        self._set_words(list(wv.index_to_key[: len(self.wv.vectors)]))
        # Subsampling and noise follow the new corpus alone. A file's counts are often only ranks.
        self.wv.expandos["count"] = np.zeros(len(self.wv), np.int64)
        if isinstance(pretrained, Creation):
            pretrained._realign()
            if (outputs := getattr(pretrained, self._outputs[0], None)) is not None:
                setattr(self, self._outputs[0], np.array(outputs))

    def plot_loss(self, ax: Any = None) -> Any:
        """Draw `loss_history` on matplotlib axes, new ones by default, and return them."""
        return plot_losses(self.loss_history, ax)
