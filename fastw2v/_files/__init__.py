"""Opening, decoding and safely replacing files: local or remote, compressed or in archives."""
