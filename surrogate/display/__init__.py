"""Tables, plots and the HTML report, made from arrays and frames."""
