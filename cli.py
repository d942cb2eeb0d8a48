"""Runs qindex from a checkout: python cli.py build corpus.csv"""

from qindex.cli.app import main

if __name__ == "__main__":
    main()
