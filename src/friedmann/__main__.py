from friedmann.cli.main import main

main()
