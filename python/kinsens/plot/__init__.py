"""The drawing behind each result's `.plot()`. Importing a module of this package imports Matplotlib."""
