"""The command: one file per subcommand, arguments in and text out."""
