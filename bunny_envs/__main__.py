"""`python -m bunny_envs` is the `bunny` command."""

from bunny_envs.cli import main

if __name__ == "__main__":
    main()
