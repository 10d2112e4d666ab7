"""Tables, plots and HTML pages. Renderers only format the results of studies."""
