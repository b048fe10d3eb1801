"""Which row to label next: ask and tell, and optimal designs."""
