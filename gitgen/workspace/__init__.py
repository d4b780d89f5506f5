"""All that lives as long as a command: environments, releases, clusters and renders."""
