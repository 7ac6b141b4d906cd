from slickscope.cli import main

main()
