"""One module for each thing that a user does. Every interface calls these."""
