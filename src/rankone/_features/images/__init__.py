"""Images as vectors, by a model from Hugging Face that runs on this machine."""
