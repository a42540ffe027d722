"""The public estimators and functions: thin layers over input handling and the core.

Pickles name the modules of the estimators, so those keep their paths.
"""
