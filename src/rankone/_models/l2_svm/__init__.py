"""Linear L2-loss support vector machines: the models for text, and for very many classes."""
