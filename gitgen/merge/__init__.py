"""What merging a pull request would do to jobs, from git and renders alone."""
