from gitgen.cli.main import main

main()
