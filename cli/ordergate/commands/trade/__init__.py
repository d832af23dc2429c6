"""Commands that send signals and decide on them."""
