from networks import own_cache  # noqa: F401
