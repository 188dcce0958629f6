"""Every source of sentences becomes the same batches of word ids."""
