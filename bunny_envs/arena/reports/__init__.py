"""An arena's figures for the terminal, a web page, a paper and a spreadsheet."""
