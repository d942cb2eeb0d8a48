from qindex.cli.app import main

main()
