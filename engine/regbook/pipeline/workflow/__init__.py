"""What the Snakefile calls: the outputs and keys of each rule, and the jobs themselves."""
