"""What every way of labelling shares: the project, and the handing out of rows."""
