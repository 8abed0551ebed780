from unsnarl.cli.main import main

main()
