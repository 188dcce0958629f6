from fastw2v._kernels.baseline import *  # noqa: F403
