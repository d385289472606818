"""What `check` finds, and the forms in which it is printed."""
