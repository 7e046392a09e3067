from hf_lowres.cli import main

main()
