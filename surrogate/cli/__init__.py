"""The command line: arguments, study files and data files in; exit status out."""
