"""What every layer uses: matrices and threads, messages, files, and checks on input."""
