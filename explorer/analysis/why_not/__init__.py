"""What the rules made of the ops that they did not rewrite, from the matcher's own refusals."""
