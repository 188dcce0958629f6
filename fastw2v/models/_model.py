"""gensim's methods, which every model has. They delegate to the model's weights and trainer."""

import logging
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, TypeVar

import numpy as np

from fastw2v._checks import RENAMED_ARGUMENTS, ClassOnly, given, refuse_arguments
from fastw2v._corpus import carried, vocabulary
from fastw2v._formats.gensim_models import FASTTEXT_VECTORS, VECTORS
from fastw2v._formats.native import SaveLoad, rebuild
from fastw2v._training.run import make_schedule
from fastw2v._training.trainer import Trainer
from fastw2v._types import Epochs, Key, Location, Sentences, TrimRule
from fastw2v._vectors import locks
from fastw2v._vectors.plots import plot_losses
from fastw2v._vectors.summary import describe, summary_table
from fastw2v._weights.facebook import TREE_IN_DOUBT
from fastw2v._weights.state import ModelState
from fastw2v._weights.weights import Parts, Tracking, Weights
from fastw2v.models.keyedvectors import KeyedVectors

logger = logging.getLogger("fastw2v.models.word2vec")

Made = TypeVar("Made", bound="Model")

OF_THIS_PROCESS = ("comm", "progress")  # and so not saved
# These are handed the corpus, so an override of one of them needs real sentences.
CORPUS_METHODS = ("build_vocab", "scan_vocab", "train", "_do_train_job")
# The settings that give a model's output weights their meaning.
TASK = ("sg", "cbow_mean", "window", "ns_exponent", "x_max", "concat")
LOSSES = ("hs", "negative", "softmax")


class Model(ModelState):
    __slots__ = ("_tracking",)  # not in vars(), which clients copy and pickle
    _tracking: Tracking
    _parts: ClassVar[Parts]  # the one thing in which kinds of model differ
    wv: KeyedVectors

    @property
    def _weights(self) -> Weights:
        if not hasattr(self, "_tracking"):
            self._tracking = Tracking()
        return Weights(self, self._parts, self._tracking)

    @classmethod
    def _family(cls) -> Any:
        """This class, or for a user's subclass the one of ours that it extends."""
        return next(base for base in cls.__mro__ if "_parts" in vars(base))

    def _override(self, name: str) -> Any:
        """The method that a subclass or an assignment has put in place of ours, if there is one."""
        found = getattr(self, name, None)
        return None if getattr(found, "__func__", None) in STOCK_METHODS else found

    def __str__(self) -> str:
        shape = f"vocab={len(self.wv)}, vector_size={self.wv.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{shape}>"

    def _repr_html_(self) -> str:
        return summary_table(self, describe(self))

    def __getitem__(self, key: Key) -> NoReturn:
        raise TypeError(f"a model cannot be indexed or iterated; use model.wv[{key!r}]")

    def __contains__(self, key: Key) -> NoReturn:
        raise TypeError(f"a model holds no keys itself; use {key!r} in model.wv")

    # From a corpus to a trained model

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
        self.random = np.random.RandomState(Trainer(self._weights).seed())
        settings = self._weights.settings()
        self.vector_size, self.layer1_size = settings.vector_size, settings.layer_size
        self.raw_vocab, self.loss_history, self.carried_counts = None, [], carried.NOTHING
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time = self.running_training_loss = 0.0
        self.min_alpha_yet_reached = self.alpha
        self.lifecycle_events: list[dict[str, Any]] | None = []
        if not hasattr(self, "wv"):  # a subclass may have set its own
            self.wv = KeyedVectors(self.vector_size)
        locks.free(self.wv)
        if sentences is not None or corpus_file is not None:
            build = partial(self.build_vocab, trim_rule=trim_rule)
            self._build_and_train(sentences, corpus_file, build, callbacks, checkpoint, resume)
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
        build: Callable[..., None],
        callbacks: Iterable[Any],
        checkpoint: Location | None = None,
        resume: bool = False,
    ) -> None:
        trainer = Trainer(self._weights)
        with trainer.corpus(sentences, corpus_file, reused=True) as corpus:
            callbacks = trainer.check_early(corpus, callbacks, checkpoint, resume)
            source: dict[str, Any] = {"corpus_iterable": corpus}
            if any(map(self._override, CORPUS_METHODS)):
                real = None if sentences is None else corpus.as_tokens()
                source = {"corpus_iterable": real, "corpus_file": corpus_file}
            build(**source)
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
        cls: type[Made],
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
    ) -> Made:
        """A new model that starts from existing vectors, adds a corpus's words, and trains on it.

        Parameters
        ----------
        pretrained : KeyedVectors or a model, ours or gensim's
            It is copied. All of its words are kept, however rare they are in the corpus.
        freeze : bool
            Train only the new words, and leave the pretrained vectors exactly as they are.
        sentences, corpus_file, trim_rule, callbacks, checkpoint, resume
            As in the constructor.
        **settings
            The constructor's other arguments. `vector_size` is that of `pretrained`, and a model
            also gives its loss, `sg` and `window` as defaults.

        Returns
        -------
        model
            A trained one of this class.

        Examples
        --------
        >>> tuned = Word2Vec.from_pretrained(wv, [["the", "duke", "rules"]] * 9, freeze=True)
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
        fixed = {name: getattr(wv, name, None) for name in cls._parts.inputs.settings}
        for name, value in given(vector_size=wv.vectors.shape[1], **fixed).items():
            if settings.setdefault(name, value) != value:
                raise ValueError(
                    f"the pretrained vectors have {name}={value}, not {settings[name]}"
                )
        other = pretrained._weights if isinstance(pretrained, Model) else None
        if other and (other.tags or cls._parts.tagged):  # their outputs serve another task
            other = None
        if other and other.outputs.names == cls._parts.outputs.names:
            inherited = TASK if settings.keys() & LOSSES else (*TASK, *LOSSES)
            defaults = given(**{name: getattr(pretrained, name, None) for name in inherited})
            if vars(pretrained).get(TREE_IN_DOUBT) and "negative" in defaults:
                defaults["negative"] = 0  # a .bin file's own loss trains alone
            if not defaults.get("concat") or cls._parts.inputs.settings:
                defaults.pop("concat", None)  # which FastText does not take
            settings = defaults | settings
        model = cls(**settings)
        fits = other and other.settings().layer_size == model.layer1_size
        model._weights.start_from(wv, other if fits else None, freeze)

        def keep_known(word: Key, count: int, min_count: int) -> int | None:
            if word in wv.key_to_index:
                return vocabulary.RULE_KEEP
            return trim_rule(word, count, min_count) if trim_rule else vocabulary.RULE_DEFAULT

        build = partial(model.build_vocab, trim_rule=keep_known, update=True)
        model._build_and_train(sentences, corpus_file, build, callbacks, checkpoint, resume)
        return model

    def update(
        self,
        sentences: Sentences | None = None,
        corpus_file: Location | None = None,
        *,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
    ) -> None:
        """Add a new corpus's words to the vocabulary, and train on it with the model's settings.

        A token is admitted once its count over all updates reaches `min_count`. The counts of up to
        two million rarer tokens wait in `carried_counts`, which is saved with the model.

        Parameters
        ----------
        sentences, corpus_file
            The new data alone, as for the constructor. In Doc2Vec, documents without tags are
            numbered on from the highest integer tag.
        trim_rule : callable, optional
            See `build_vocab`. It judges only new words.
        callbacks : iterable of CallbackAny2Vec

        Examples
        --------
        >>> for day in range(5):
        ...     model.update([["the", "duke", "rules"]])
        >>> "duke" in model.wv
        True
        """

        def grow(**source: Any) -> None:
            with (trainer := Trainer(self._weights)).building({"update": True}):
                self.corpus_total_words, self.corpus_count = self.scan_vocab(**source)
                if not self.corpus_total_words:
                    raise ValueError("the corpus is empty, so there is nothing to update from")
                known = len(self.wv)
                trainer.admit_words(trim_rule)
                self.raw_vocab = defaultdict(int)
                self.prepare_weights(update=True)
                self._weights.start_as_rare_words(known)
            self.min_alpha_yet_reached = self.alpha  # the rate is meant to start again

        build = grow if len(self.wv) else partial(self.build_vocab, trim_rule=trim_rule)
        tags, tracking = self._weights.tags, self._weights.tracking
        tracking.first_tag = tags.next_integer() if tags else 0
        try:
            self._build_and_train(sentences, corpus_file, build, callbacks)
        finally:
            tracking.recent, tracking.first_tag = None, 0

    # The vocabulary

    @property
    def raw_vocab(self) -> dict[Key, int] | None:
        """Every token's count, from `scan_vocab`. The dict is made only if it is asked for."""
        raw = vars(self).get("raw_vocab")
        if isinstance(raw, vocabulary.Counts):
            raw = self.raw_vocab = defaultdict(int, raw.items())
        return raw

    @raw_vocab.setter
    def raw_vocab(self, counts: dict[Key, int] | None) -> None:
        vars(self)["raw_vocab"] = counts

    def build_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Location | None = None,
        update: bool = False,
        progress_per: int = 10000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        *,
        encoding: str | None = None,
        progress: bool | None = None,
        **kwargs: Any,
    ) -> None:
        """Count a corpus, choose the words and make their weights. If it fails, nothing changes.

        Parameters
        ----------
        corpus_iterable, corpus_file
            Sentences of tokens, or the path or URL of a file with one sentence a line.
        progress_per : int
            Has no effect.
        update : bool
            Add to the present vocabulary and keep its weights, instead of starting afresh.
        keep_raw_vocab : bool
            Leave every token's count in `raw_vocab`.
        trim_rule : callable, optional
            `(word, count, min_count)` to `utils.RULE_KEEP`, `RULE_DISCARD` or `RULE_DEFAULT`.
        encoding, progress : optional
            For this call, in place of the model's.
        **kwargs
            `min_count`, `sample` and `dry_run`, for `prepare_vocab`.

        Examples
        --------
        >>> fresh = Word2Vec()
        >>> fresh.build_vocab(sentences)
        >>> "king" in fresh.wv
        True
        """
        refuse_arguments("build_vocab", kwargs.keys() - {"min_count", "sample", "dry_run"})
        self._check_updatable(update)
        extra = given(encoding=encoding, progress=progress)  # an override may lack them
        with Trainer(self._weights).building(kwargs | {"update": bool(update)}):
            self.corpus_total_words, self.corpus_count = self.scan_vocab(
                corpus_iterable=corpus_iterable,
                corpus_file=corpus_file,
                progress_per=progress_per,
                trim_rule=trim_rule,
                **extra,
            )
            self.prepare_vocab(
                update=update, keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule, **kwargs
            )
            if not kwargs.get("dry_run"):
                self.prepare_weights(update=update)
        self.add_lifecycle_event("build_vocab", update=bool(update), words=len(self.wv))

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Key, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """As `build_vocab`, from each word's count.

        Parameters
        ----------
        word_freq : mapping from key to count
        corpus_count : int, optional
            The number of sentences, for `train`.
        keep_raw_vocab, trim_rule, update
            As in `build_vocab`.
        """
        with self._weights.all_or_nothing():
            self.raw_vocab = raw = vocabulary.plain_counts(word_freq)
            self.prepare_vocab(keep_raw_vocab=keep_raw_vocab, trim_rule=trim_rule, update=update)
            self.prepare_weights(update=update)
            self.corpus_count, self.corpus_total_words = corpus_count or 0, int(sum(raw.values()))

    def scan_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Location | None = None,
        progress_per: int = 10000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
        *,
        encoding: str | None = None,
        progress: bool | None = None,
    ) -> tuple[int, int]:
        """Count the tokens into `raw_vocab`. It is the first step of `build_vocab`.

        Parameters
        ----------
        corpus_iterable, corpus_file
            Sentences of tokens, or the path or URL of a file with one sentence a line.
        progress_per, trim_rule, encoding, progress
            As in `build_vocab`.
        workers : int, optional
            Threads for this call, in place of the model's.

        Returns
        -------
        tokens, sentences : int
            How many of each were read.
        """
        trainer = Trainer(self._weights)
        with trainer.corpus(corpus_iterable, corpus_file, encoding, workers=workers) as corpus:
            return trainer.count(corpus, trim_rule, progress)

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the words from `raw_vocab`. It is the second step of `build_vocab`.

        Parameters
        ----------
        update, keep_raw_vocab, trim_rule
            As in `build_vocab`.
        min_count, sample : optional
            In place of the model's.
        dry_run : bool
            Only report, and change nothing.

        Returns
        -------
        dict
            How many words and tokens are kept, dropped and thinned out.
        """
        self._check_updatable(update)
        report = Trainer(self._weights).choose_words(update, trim_rule, min_count, sample, dry_run)
        if not (dry_run or keep_raw_vocab):
            self.raw_vocab = defaultdict(int)
        return report

    def _check_updatable(self, update: bool) -> None:
        if update and not len(self.wv):
            raise RuntimeError(
                "update=True needs an earlier vocabulary; build one without it first"
            )

    def prepare_weights(self, update: bool = False) -> None:
        """Make weights for the chosen words. It is the last step of `build_vocab`.

        Parameters
        ----------
        update : bool
            Keep the present weights, and add those of the new words.
        """
        if update:
            self.update_weights()
        else:
            self.init_weights()

    def init_weights(self) -> None:
        """Give random vectors to the words that have none, and set the output weights to zero."""
        self._weights.allocate(Trainer(self._weights).seed(), afresh=True)
        self.loss_history = []

    def update_weights(self) -> None:
        """Add weights for new words, and keep all that was learnt."""
        self._weights.allocate(Trainer(self._weights).seed(), afresh=False)

    def reset_from(self, other_model: "Model") -> None:
        """Take a copy of another model's vocabulary, with fresh weights.

        Parameters
        ----------
        other_model : model
        """
        counts, keys = other_model._weights.counts().copy(), list(other_model.wv.index_to_key)
        with self._weights.all_or_nothing():
            shape = [getattr(self.wv, name) for name in self._parts.inputs.settings]
            self.wv = (type(self.wv) if shape else KeyedVectors)(self.vector_size, *shape)
            words = vocabulary.in_rows(vocabulary.Counts(keys, counts), self.concat, sort=False)
            self._weights.replace_words(*words, self.sample or 0)
            if (tags := self._weights.tags) and (theirs := other_model._weights.tags):
                tags.copy_from(theirs.dv, Trainer(self._weights).seed())
            self.carried_counts = other_model.carried_counts
            self.corpus_count = other_model.corpus_count
            self.corpus_total_words = other_model.corpus_total_words
            self.init_weights()

    # Training

    def train(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Location | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: Epochs | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        *,
        encoding: str | None = None,
        progress: bool | None = None,
        checkpoint: Location | None = None,
        resume: bool = False,
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Update the weights from a corpus. If it is interrupted, the model stays usable.

        Parameters
        ----------
        corpus_iterable, corpus_file
            Sentences of tokens, or the path or URL of a file with one sentence a line.
        total_examples, total_words : int
            The corpus's sentences or tokens, which pace the rate. `corpus_file` needs the latter.
        epochs : int or "auto"
            Required. It replaces the model's `epochs`.
        start_alpha, end_alpha : float, optional
            They replace the model's `alpha` and `min_alpha`.
        word_count, queue_factor
            Accepted as in gensim; they do not affect the result.
        report_delay : float
            Seconds between progress lines in the log.
        compute_loss : bool
            Sum the loss of all epochs in `running_training_loss`.
        callbacks : iterable of CallbackAny2Vec
        encoding, progress : optional
            For this call, in place of the model's.
        checkpoint : path, optional
            Save the model here after each epoch.
        resume : bool
            Go on from `checkpoint`, if that file exists.
        **kwargs
            Ignored with a warning, except that a setting of the model is refused.

        Returns
        -------
        kept, read : int
            Over all epochs, the tokens left after lookup and subsampling, and all tokens.

        Examples
        --------
        >>> kept, read = model.train(sentences, total_examples=len(sentences), epochs=2)
        """
        refuse_arguments("train", [k for k in kwargs if k in RENAMED_ARGUMENTS or k in vars(self)])
        if kwargs:
            warnings.warn(f"train() ignores the unknown arguments {list(kwargs)}", stacklevel=2)
        trainer, reused = Trainer(self._weights), epochs != 1 or checkpoint is not None
        with trainer.corpus(corpus_iterable, corpus_file, encoding, reused) as corpus:
            totals = total_examples, total_words, corpus_file is not None
            schedule = make_schedule(self._weights, epochs, (start_alpha, end_alpha), *totals)
            job, saving = self._override("_do_train_job"), (checkpoint, resume)
            return trainer.train(
                corpus, schedule, callbacks, saving, job, compute_loss, progress, report_delay
            )

    def get_latest_training_loss(self) -> float:
        """The loss summed so far by the latest `train(compute_loss=True)`.

        Returns
        -------
        float
        """
        return self.running_training_loss

    def plot_loss(self, ax: Any = None) -> Any:
        """Draw `loss_history`. It needs the extra `plot`.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            By default, those of a new figure.

        Returns
        -------
        matplotlib Axes
        """
        return plot_losses(self.loss_history, ax)

    # Saving

    if not TYPE_CHECKING:
        load = ClassOnly(vars(SaveLoad)["load"])

    def __getstate__(self) -> dict[str, Any]:
        if isinstance(vars(self).get("wv"), KeyedVectors):
            self._weights.follow()
        state = {name: value for name, value in vars(self).items() if name not in OF_THIS_PROCESS}
        return state | {"raw_vocab": self.raw_vocab}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The state may be gensim's, which lacks some of our attributes and has some of its own.
        state = vars(self._family()()) | {"lifecycle_events": []} | state
        if state["carried_counts"] is None:  # `save` was told to ignore it
            state["carried_counts"] = carried.NOTHING
        dropped = "load", "load_fasttext_format", "cum_table"
        vars(self).update({name: value for name, value in state.items() if name not in dropped})
        self._tracking = Tracking()
        if hasattr(self.wv, "index_to_key"):
            for name in self._parts.outputs.names:
                if type(vars(self).get(name)) is np.ndarray:  # a mapped one stays mapped
                    self._weights.outputs.adopt(name, vars(self)[name])
            self._weights.follow()

    def _saved_state(self) -> dict[str, Any]:
        state = Model.__getstate__(self)
        state.pop("hashfxn", None)  # code, and without effect
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        Model.__setstate__(self, state)


# Taken now, so that a method which is later assigned to a class counts as an override too.
STOCK_METHODS: list[object] = [Model.build_vocab, Model.scan_vocab, Model.train]
