from doctriage.cli import main

main(prog_name="doctriage")
