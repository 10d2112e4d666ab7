from mtgauge.cli.main import main

main()
