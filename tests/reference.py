"""word2vec in plain float64 NumPy, with full windows and no subsampling."""

import numpy as np


class Reference:
    def __init__(self, model, noise):
        self.model = model
        self.noise = iter(noise)
        self.vectors = model.wv.vectors.astype(np.float64)
        self.outputs = {
            name: getattr(model, name).astype(np.float64)
            for name in ("syn1", "syn1neg")
            if hasattr(model, name)
        }
        self.locks = np.resize(model.wv.vectors_lockf, len(self.vectors))
        self.loss = 0.0

    def targets(self, word):
        """(output row, label) for everything that a prediction of `word` is judged on."""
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
        if self.model.sg:
            inputs = [(self.vectors[word].copy(), [word], 1) for word in context]
        elif self.model.cbow_mean:
            inputs = [(self.vectors[context].mean(0), context, 1)]
        else:
            inputs = [(self.vectors[context].sum(0), context, 1 / len(context))]
        changes = []
        for hidden, words, part in inputs:
            for output, label in targets:
                score = hidden @ output
                self.loss += np.logaddexp(0, -score if label else score)
                step = alpha * (label - 1 / (1 + np.exp(-score)))
                changes.append((output, step * hidden))
                changes += [(self.vectors[w], step * part * self.locks[w] * output) for w in words]
        for row, change in changes:
            row += change
