"""One thin module per command; heavy imports happen inside the command."""
