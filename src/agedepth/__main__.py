from agedepth.cli import main

main()
