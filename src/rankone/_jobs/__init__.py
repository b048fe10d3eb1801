"""The public calls and the commands' work, with a file for each. Their keywords are the command's flags."""
