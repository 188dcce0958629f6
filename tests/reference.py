"""word2vec and FastText in plain float64 NumPy, with full windows and no subsampling."""

import numpy as np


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

    def train(self, sentences, alpha, share=16):
        for sentence in sentences:
            for centre, word in enumerate(sentence):
                window = self.model.window
                context = sentence[max(0, centre - window) : centre]
                context += sentence[centre + 1 : centre + 1 + window]
                while context:
                    size = len(context)
                    if self.model.sg and size > share:
                        size = min(share, (size + 1) // 2)
                    self.step(context[:size], self.targets(word), alpha)
                    context = context[size:]

    def step(self, context, targets, alpha):
        """Work out every change from the present weights, then apply them all."""
        each = [self.rows[word] for word in context]
        every = [row for rows in each for row in rows]
        if self.model.sg:
            inputs = [(self.vectors[rows].mean(0), rows, 1) for rows in each]
        elif self.model.cbow_mean:
            inputs = [(self.vectors[every].mean(0), every, 1)]
        else:
            inputs = [(self.vectors[every].sum(0), every, 1 / len(every))]
        changes = []
        for hidden, words, part in inputs:
            scores = np.array([hidden @ output for output, _ in targets])
            labels = np.array([label for _, label in targets])
            if self.model.softmax:
                chances = np.exp(scores - np.logaddexp.reduce(scores))
                self.loss -= np.log(chances @ labels)
            else:
                chances = 1 / (1 + np.exp(-scores))
                self.loss += np.logaddexp(0, np.where(labels, -scores, scores)).sum()
            for (output, _), step in zip(targets, alpha * (labels - chances), strict=True):
                changes.append((output, step * hidden))
                changes += [(self.vectors[w], step * part * self.locks[w] * output) for w in words]
        for row, change in changes:
            row += change
