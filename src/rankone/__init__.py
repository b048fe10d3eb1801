"""Certified fits, exact leave-one-out and active learning, for people whose labels are expensive."""

import lazy_loader

__version__ = "0.1.0"

# Names load on first use: scikit-learn takes over a second to import, and `rankone --help` needs none of it.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("basis", "datasets", "geometry", "kernels", "plot")]
