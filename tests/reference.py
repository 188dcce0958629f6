"""word2vec, FastText and Doc2Vec in plain float64 NumPy, with full windows and no subsampling."""

from collections import Counter
from itertools import product

import numpy as np
from scipy.special import expit


def ngram_rows(word, min_n, max_n, bucket):
    """As the fastText paper and source describe them."""
    word, rows = f"<{word}>", []
    for start in range(len(word)):
        for end in range(start + max(min_n, 1), min(start + max_n, len(word)) + 1):
            if end - start > 1 or 0 < start < len(word) - 1:
                state = 2166136261
                for byte in word[start:end].encode():
                    state = (state ^ (byte - 256 * (byte > 127)) % 2**32) * 16777619 % 2**32
                rows.append(state % bucket)
    return rows


def errors_of(scores, labels):
    """What the logistic loss steps by. A score that is wrong by 6 to 9 counts an eighth."""
    wrong = np.where(labels, -scores, scores)
    return (labels - expit(scores)) * np.where((wrong > 6) & (wrong < 9), 0.125, 1)


class Reference:
    def __init__(self, model, noise):
        self.model = model
        self.noise = iter(noise)
        self.vectors = model.wv.vectors.astype(np.float64)
        self.locks = np.resize(model.wv.vectors_lockf, len(self.vectors))
        self.rows = [[word] for word in range(len(self.vectors))]
        if hasattr(wv := model.wv, "vectors_ngrams"):
            self.vectors = np.vstack([wv.vectors_vocab, wv.vectors_ngrams], dtype=np.float64)
            self.locks = np.append(
                np.resize(wv.vectors_vocab_lockf, len(wv)),
                np.resize(wv.vectors_ngrams_lockf, wv.bucket),
            )
            for rows, key in zip(self.rows, wv.index_to_key, strict=True):
                rows += [len(wv) + row for row in ngram_rows(key, wv.min_n, wv.max_n, wv.bucket)]
        if hasattr(model, "dv"):  # the tags follow the words, in one table
            self.first_tag = len(self.vectors)
            self.rows += [[self.first_tag + tag] for tag in range(len(model.dv))]
            self.vectors = np.vstack([self.vectors, model.dv.vectors])
            self.locks = np.append(self.locks, np.resize(model.dv.vectors_lockf, len(model.dv)))
        self.outputs = {
            name: getattr(model, name).astype(np.float64)
            for name in ("syn1", "syn1neg")
            if hasattr(model, name)
        }
        self.loss = 0.0

    def targets(self, word):
        """(output row, label) for everything that a prediction of `word` is judged on."""
        if self.model.softmax:
            return [(row, int(k == word)) for k, row in enumerate(self.outputs["syn1neg"])]
        found = []
        if self.model.hs:
            path = zip(*(self.model.wv.expandos[a][word] for a in ("point", "code")), strict=True)
            found += [(self.outputs["syn1"][node], 1 - int(code)) for node, code in path]
        if self.model.negative:
            drawn = [next(self.noise) for _ in range(self.model.negative)]
            found += [(self.outputs["syn1neg"][word], 1)]
            found += [(self.outputs["syn1neg"][other], 0) for other in drawn if other != word]
        return found

    def train(self, sentences, alpha, share=16, tags=None):
        model, (before, after) = self.model, np.resize(self.model.window, 2)
        for number, sentence in enumerate(sentences):
            own = [self.first_tag + tag for tag in tags[number]] if tags else []
            for centre, word in enumerate(
                sentence if getattr(model, "dbow_words", 1) or model.dm else []
            ):
                near = [at for at in range(centre - before, centre + 1 + after) if at != centre]
                places = [at for at in near if 0 <= at < len(sentence)]
                if model.concat:
                    null = model.wv.key_to_index["\0"]
                    slots = [sentence[at] if at in places else null for at in near]
                    self.step(own + slots, self.targets(word), alpha)
                elif not model.sg and own + places:
                    self.step(own + [sentence[at] for at in places], self.targets(word), alpha)
                while model.sg and places:
                    size = self.block_size(sentence, places, share)
                    self.step([sentence[at] for at in places[:size]], self.targets(word), alpha)
                    places = places[size:]
            for start in range(0, len(sentence) if model.sg else 0, 4):  # as noise is dealt out
                for tag, word in product(own, sentence[start : start + 4]):
                    self.step([tag], self.targets(word), alpha)

    def block_size(self, sentence, places, share):
        """Skip-gram halves a block while the stretch that it spans holds some word thrice."""
        size = len(places) if len(places) <= share else min(share, (len(places) + 1) // 2)
        while max(Counter(sentence[places[0] : places[size - 1] + 1]).values()) > 2:
            size = (size + 1) // 2
        return size

    def step(self, context, targets, alpha):
        """Work out every change from the present weights, then apply them all."""
        each = [self.rows[word] for word in context]
        every = [row for rows in each for row in rows]
        stepped = [row for rows in each for row in set(rows)]  # once for each word that has it
        if self.model.sg:
            inputs = [(self.vectors[rows].mean(0), set(rows), 1) for rows in each]
        elif self.model.concat:
            inputs = [(self.vectors[every].ravel(), every, 1)]
        elif self.model.cbow_mean:
            inputs = [(self.vectors[every].mean(0), stepped, 1)]
        else:
            inputs = [(self.vectors[every].sum(0), stepped, 1 / len(every))]
        changes = []
        for hidden, words, part in inputs:
            scores = np.array([hidden @ output for output, _ in targets])
            labels = np.array([label for _, label in targets])
            if self.model.softmax:
                chances = np.exp(scores - np.logaddexp.reduce(scores))
                errors = labels - chances
                self.loss -= np.log(chances @ labels)
            else:
                errors = errors_of(scores, labels)
                self.loss += np.logaddexp(0, np.where(labels, -scores, scores)).sum()
            for (output, _), step in zip(targets, alpha * errors, strict=True):
                changes.append((output, step * hidden))
                slices = output.reshape(-1, self.vectors.shape[1])  # one, unless it is joined
                for at, row in enumerate(words):
                    change = step * part * self.locks[row] * slices[at % len(slices)]
                    changes.append((self.vectors[row], change))
        for row, change in changes:
            row += change
