"""Gives a GloVe file word2vec's header. `load_word2vec_format` reads it without one, too."""

from fastw2v._types import File
from fastw2v.models.keyedvectors import KeyedVectors


def glove2word2vec(glove_input_file: File, word2vec_output_file: File) -> tuple[int, int]:
    """Give a GloVe text file word2vec's header.

    Parameters
    ----------
    glove_input_file, word2vec_output_file : path, URL or open file

    Returns
    -------
    rows, dimensions : int
    """
    vectors = KeyedVectors.load_word2vec_format(glove_input_file, no_header=True)
    vectors.save_word2vec_format(word2vec_output_file)
    return len(vectors), vectors.vector_size
