"""The `advdefense` command. One file a subcommand; heavy imports wait until it runs."""
