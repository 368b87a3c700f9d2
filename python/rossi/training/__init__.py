"""`rossi train`. command.py has the list of stages; only it may be imported without NumPy."""
